package price

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/meter/price/table"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// published lists where each source publishes its data. A later address is tried if an earlier one fails.
var published = [][]string{
	{"https://raw.githubusercontent.com/pydantic/genai-prices/main/prices/new_data/v2/data.json"},
	{"https://models.dev/experimental/v2.0/api.json", "https://models.dev/api/v2.json"},
}

// Update stores a newer table in the home, and says in lines what changed and what did not. The file holds what
// [Refresh] takes. Without a file, Update downloads both sources, and fails only if it can use neither.
func Update(ctx context.Context, home, file string) (notes []string, err error) {
	t, _ := load(home) // A damaged table is replaced.
	today := time.Now().UTC().Format(time.DateOnly)
	if file == "" {
		t, notes, err = fromSources(ctx, t, today)
	} else {
		t, notes, err = fromFile(t, file, today)
	}
	if err != nil {
		return nil, err
	}
	data, err := t.Encode()
	if err != nil {
		return nil, err
	}
	if len(data) > maxTable {
		return nil, errTooLarge
	}
	if err := os.MkdirAll(meterctl.Dir(home), 0o700); err != nil {
		return nil, err
	}
	if err := disk.Replace(tableFile(home), data, 0o600); err != nil {
		return nil, err
	}
	return notes, nil
}

func fromFile(current *table.Table, file, today string) (*table.Table, []string, error) {
	data, err := disk.Head(file, maxTable+1)
	if err != nil {
		return nil, nil, err
	}
	next, notes, err := Refresh(current, data, today)
	if err != nil {
		return nil, nil, fault.Hint(fmt.Errorf("%s: %w", text.Safe(file), err),
			"nothing has changed. Run 'vaduno-hook meter update' without a file, or with the data at %s or %s",
			published[0][0], published[1][0])
	}
	return next, notes, nil
}

func fromSources(ctx context.Context, t *table.Table, today string) (_ *table.Table, notes []string, err error) {
	const cure = "fetch it in another way, and run 'vaduno-hook meter update FILE'"
	var failures []string
	for _, addresses := range published {
		next, said, err := fromSource(ctx, t, addresses, today)
		if err != nil {
			failures = append(failures, err.Error())
			notes = append(notes, fmt.Sprintf("Not updated: %v. You can %s.", err, cure))
			continue
		}
		t, notes = next, append(notes, said...)
	}
	if len(failures) == len(published) {
		err = errors.New(strings.Join(failures, "; "))
		return nil, nil, fault.Hint(err, "nothing has changed. For each address, %s", cure)
	}
	return t, notes, nil
}

// fromSource refreshes a table from the first address that works. Its error is that of the first address.
func fromSource(ctx context.Context, t *table.Table, addresses []string, today string) (*table.Table, []string, error) {
	var first error
	for _, address := range addresses {
		data, err := download(ctx, address)
		if err != nil {
			first = cmp.Or(first, err)
			continue
		}
		next, notes, err := Refresh(t, data, today)
		if err == nil {
			return next, notes, nil
		}
		first = cmp.Or(first, fmt.Errorf("%s: %w", address, err))
	}
	return nil, nil, first
}

func download(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = res.Body.Close() }()
	if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered with status %d", address, res.StatusCode)
	}
	return io.ReadAll(io.LimitReader(res.Body, maxTable+1))
}
