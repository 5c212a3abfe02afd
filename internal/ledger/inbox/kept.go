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

// Delivered ends the wait for a call after one try at writing its settlement, whose error is failure. A settlement that
// was not written is kept on disk. The result is an error only if that fails too, and the call then stays awaited.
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
	return inFolder(filepath.Join(string(in), keptDir, name), func(path string) error { return disk.Replace(path, data, 0o600) })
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
		if err := k.read(); err == nil {
			all = append(all, k)
		} else if !errors.Is(err, fs.ErrNotExist) { // Otherwise another process has just written and dropped it.
			return nil, fmt.Errorf("the kept settlement %s cannot be read (%w): settle its call by hand, then delete the file", k.path, err)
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
	if k.At = reported.At; k.At.IsZero() { // A will, and what the first release of a team's hook kept, has the time only in its name.
		digits, _, _ := strings.Cut(filepath.Base(k.path), "-")
		k.At = time.Now().UTC()
		if nanos, err := strconv.ParseInt(digits, 10, 64); err == nil {
			k.At = time.Unix(0, nanos).UTC()
		}
	}
	return nil
}
