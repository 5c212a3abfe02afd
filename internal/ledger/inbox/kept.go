package inbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Delivered is called after one attempt to write a settlement, with that attempt's error as failure. It keeps on disk a
// settlement that was not written, and then stops awaiting the call. It returns an error only if keeping fails too, and
// the call then stays awaited.
func (in Inbox) Delivered(session, toolUseID string, settlement any, at time.Time, failure error) error {
	if failure != nil {
		if err := in.Keep(settlement, at); err != nil {
			return fmt.Errorf("the settlement could not be kept (%w) or written: %w", err, failure)
		}
	}
	in.Forget(session, toolUseID)
	return nil
}

// Keep stores a settlement, which must encode as a JSON object, with the time at which it was reported.
func (in Inbox) Keep(settlement any, at time.Time) error {
	if in == "" {
		return errors.New("there is no home to keep it in")
	}
	data, err := wire.Encode(settlement)
	if err != nil {
		return err
	}
	data = wire.Prepend(data, "at", strconv.AppendQuote(nil, at.UTC().Format(time.RFC3339Nano)))
	name := fmt.Sprintf("%020d-%s.json", time.Now().UnixNano(), rand.Text())
	return inFolder(filepath.Join(string(in), keptDir, name), func(path string) error {
		return disk.Replace(path, data, 0o600)
	})
}

// Kept is one settlement that waits to be written.
type Kept[T any] struct {
	Settlement T
	// At is when the outcome was reported.
	At   time.Time
	path string
}

// Drop deletes a settlement that has been written.
func (k Kept[T]) Drop() { _ = os.Remove(k.path) }

// Read gives the kept settlements, oldest first, and then the wills of processes that have died.
// One that cannot be read is an error, since it may have raised a charge.
func Read[T any](in Inbox) (all []Kept[T], err error) {
	if in == "" {
		return nil, nil
	}
	dir := filepath.Join(string(in), keptDir)
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var wills []Kept[T]
	for _, file := range files {
		k := Kept[T]{path: filepath.Join(dir, file.Name())}
		if strings.HasSuffix(file.Name(), willSuffix) && k.readWill() {
			wills = append(wills, k)
		}
		if !strings.HasSuffix(file.Name(), ".json") || strings.HasPrefix(file.Name(), ".") {
			continue
		}
		err := k.read()
		if err == nil {
			all = append(all, k)
		} else if !errors.Is(err, fs.ErrNotExist) { // Otherwise another process has just written and dropped it.
			return nil, fmt.Errorf("the kept settlement %s cannot be read (%w): settle its call by hand, "+
				"then delete the file", k.path, err)
		}
	}
	return append(all, wills...), nil
}

func (k *Kept[T]) read() error {
	data, err := os.ReadFile(k.path)
	if err != nil {
		return err
	}
	var reported struct {
		At time.Time `json:"at"`
	}
	if err := errors.Join(wire.Decode(data, &k.Settlement), wire.Decode(data, &reported)); err != nil {
		return err
	}
	k.At = reported.At
	if k.At.IsZero() {
		// A will has its time only in its file's name. So has what a team's hook kept in the first release.
		digits, _, _ := strings.Cut(filepath.Base(k.path), "-")
		k.At = time.Now().UTC()
		nanos, err := strconv.ParseInt(digits, 10, 64)
		if err == nil {
			k.At = time.Unix(0, nanos).UTC()
		}
	}
	return nil
}
