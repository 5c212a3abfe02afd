// Package price knows what models cost. [Book.Find] gives a model's price, and [Model.Cost] prices a call with it.
package price

import (
	_ "embed" // for the built-in table
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
	"github.com/vaduno/vaduno-hook/internal/meter/price/table"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// MaxName is the length, in bytes, of the longest name that a model may have.
const MaxName = 200

const (
	maxCached = 4096
	maxTable  = 32 << 20
)

//go:embed prices.json
var builtInData string

var builtIn = sync.OnceValues(func() (*table.Table, error) { return table.Decode([]byte(builtInData)) })

func tableFile(home string) string { return filepath.Join(link.Dir(home), "prices.json") }

// load gives the home's table, unless it has none or the built-in one is newer.
func load(home string) (*table.Table, error) {
	built, err := builtIn()
	if err != nil {
		return nil, err
	}
	data, err := disk.Head(tableFile(home), maxTable)
	if errors.Is(err, fs.ErrNotExist) {
		return built, nil
	}
	var updated *table.Table
	if err == nil {
		updated, err = table.Decode(data)
	}
	if err != nil {
		return nil, fault.Hint(fmt.Errorf("cannot read the price table %s: %w", tableFile(home), err), "run 'vaduno-hook meter update' to replace it")
	}
	if updated.Date < built.Date {
		return built, nil
	}
	return updated, nil
}

// Book finds prices: the owner's own first, and then the table's. It is safe for concurrent use.
type Book struct {
	home string
	own  map[string]config.Price

	mu      sync.Mutex
	table   *table.Table
	checked time.Time // when the home's table was last looked at
	changed time.Time // that file's modification time, or zero if there was no file
	found   map[query]*Model
}

type query struct{ provider, name string }

// Open gives a home's prices. It reads nothing until the first lookup, and notices an [Update] within a second.
func Open(home string, own map[string]config.Price) (*Book, error) {
	return &Book{home: home, own: own, found: map[query]*Model{}}, nil
}

// refresh makes b.table current. The caller holds b.mu.
func (b *Book) refresh() (err error) {
	if b.table != nil && time.Since(b.checked) < time.Second {
		return nil
	}
	var changed time.Time
	if info, err := os.Stat(tableFile(b.home)); err == nil {
		changed = info.ModTime()
	}
	if b.table == nil || !changed.Equal(b.changed) {
		clear(b.found)
		b.table, err = load(b.home)
	}
	b.checked, b.changed = time.Now(), changed
	return err
}

// Find gives the price of a model at a provider, or nil if none is known. With no provider, it gives the price at the
// model's maker. An error means that the table cannot be read.
func (b *Book) Find(provider, name string) (*Model, error) {
	if len(name) > MaxName {
		return nil, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.refresh(); err != nil {
		return nil, err
	}
	m, cached := b.found[query{provider, name}]
	if cached {
		return m, nil
	}
	name = strings.Clone(name) // It may be a slice of a large request.
	m = b.listed(provider, name)
	if own, ok := b.own[strings.ToLower(name)]; ok {
		if m == nil {
			m = b.listed("", name)
		}
		m = ownModel(name, own, m)
	}
	if len(b.found) >= maxCached {
		clear(b.found)
	}
	b.found[query{provider, name}] = m
	return m, nil
}

func (b *Book) listed(provider, name string) *Model {
	if provider == "" {
		for _, seller := range table.Sellers {
			// That one seller gives a model away says nothing about another.
			if m := b.listed(seller, name); m != nil && !m.Free() {
				return m
			}
		}
		return nil
	}
	lister, row := b.table.Find(provider, name)
	if row == nil {
		return nil
	}
	m, _ := compile(lister.ID, row) // A row that cannot be used leaves the model unknown.
	if m != nil && m.Free() && lister.ID != provider {
		return nil
	}
	return m
}

// Lines gives the config that prices a model. Its figures are high, so that they hold too much if they are left as they are.
func Lines(name string) string {
	return "[prices." + text.TOML(name) + `]
input = "15.00"      # put its own prices here, in USD for a million tokens
output = "75.00"
max_output = 32000   # and its longest answer`
}
