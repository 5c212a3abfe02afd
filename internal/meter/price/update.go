package price

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
	"github.com/vaduno/vaduno-hook/internal/meter/price/table"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// published is where genai-prices publishes its data.
var published = "https://raw.githubusercontent.com/pydantic/genai-prices/main/prices/new_data/v2/data.json"

// Update stores a newer table in the home. The file holds genai-prices' data or a table of ours. Without a file, Update
// downloads genai-prices' data. Models and output ceilings that the new table lacks are kept. A bad table changes nothing.
func Update(ctx context.Context, home, file string) (note string, err error) {
	var data []byte
	if file != "" {
		data, err = disk.Head(file, maxTable+1)
	} else if data, err = download(ctx); err != nil {
		err = fault.Hint(err, "fetch %s in another way, and run 'vaduno-hook meter update FILE'", published)
	}
	if err != nil {
		return "", err
	}
	next, usable, unusable, err := check(data)
	if err != nil {
		return "", fault.Hint(fmt.Errorf("%s is not a price table: %w", text.Safe(cmp.Or(file, published)), err), "use the data that genai-prices publishes at %s", published)
	}
	built, err := builtIn()
	if err != nil {
		return "", err
	}
	current, err := load(home)
	if err != nil {
		current = built // A damaged table is replaced.
	}
	if err := setDate(next, current); err != nil {
		return "", fault.Hint(err, "nothing has changed. Run 'vaduno-hook meter update' without a file, or with the data at %s", published)
	}
	all := func(*table.Model) bool { return true }
	next.Keep(current, all)
	next.Keep(built, all)
	if data, err = next.Encode(); err != nil {
		return "", err
	}
	if len(data) > maxTable {
		return "", errTooLarge
	}
	if err := os.MkdirAll(link.Dir(home), 0o700); err != nil {
		return "", err
	}
	if err := disk.Replace(tableFile(home), data, 0o600); err != nil {
		return "", err
	}
	note = fmt.Sprintf("The price table is now of %s. Models updated: %d.", next.Date, usable)
	if unusable > 0 {
		note += fmt.Sprintf(" Models that stay unpriced, because this version cannot count what they charge for: %d.", unusable)
	}
	return note, nil
}

// setDate dates a table, and refuses one that is older than the current one. genai-prices' data has no date, so it counts
// as older if it lacks the current table's latest change of price.
func setDate(next, current *table.Table) error {
	now := time.Now().UTC()
	if next.Date == "" {
		next.Date = max(now.Format(time.DateOnly), current.Date)
		if change := current.LastChange(current.Date); next.LastChange(next.Date) < change {
			return fmt.Errorf("that table is older than the one in use, because it has no price that began on or after %s", change)
		}
	}
	switch {
	case next.Date < current.Date:
		return fmt.Errorf("that table of %s is older than the one in use, of %s", next.Date, current.Date)
	case next.Date > max(now.AddDate(0, 0, 1).Format(time.DateOnly), current.Date):
		return fmt.Errorf("that table's date of %s is in the future, so no later table could replace it", next.Date)
	}
	return nil
}

var errTooLarge = fmt.Errorf("the table is larger than %d MB", maxTable>>20)

func check(data []byte) (t *table.Table, usable, unusable int, err error) {
	if len(data) > maxTable {
		return nil, 0, 0, errTooLarge
	}
	if t, err = table.Decode(data); err != nil {
		return nil, 0, 0, err
	}
	for _, p := range t.Providers {
		for _, row := range p.Models {
			_, err := compile(p.ID, &row)
			switch err = cmp.Or(row.Match.Check(), err); {
			case errors.Is(err, errNewUnit):
				unusable++
			case err != nil:
				return nil, 0, 0, fmt.Errorf("the model %s: %w", text.TOML(text.Clip(row.ID, MaxName)), err)
			default:
				usable++
			}
		}
	}
	if usable == 0 {
		return nil, 0, 0, errors.New("it prices no model of a provider that the meter knows")
	}
	return t, usable, unusable, nil
}

func download(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, published, nil)
	if err != nil {
		return nil, err
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = res.Body.Close() }()
	if res.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered with status %d", published, res.StatusCode)
	}
	return io.ReadAll(io.LimitReader(res.Body, maxTable+1))
}
