// Package price knows what models cost. [Book.Price] gives a model's price, and [Model.Cost] prices a call with it.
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
	err     error     // why the home's table cannot be read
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
func (b *Book) refresh() {
	if b.table != nil && b.err == nil && time.Since(b.checked) < time.Second {
		return
	}
	var changed time.Time
	if info, err := os.Stat(tableFile(b.home)); err == nil {
		changed = info.ModTime()
	}
	if b.table == nil || !changed.Equal(b.changed) {
		clear(b.found)
		b.table, b.err = load(b.home)
		if b.err != nil {
			b.table, _ = builtIn()
		}
	}
	b.checked, b.changed = time.Now(), changed
}

// Err says why the home's table cannot be read, or is nil. Check it before admitting a request: while it is set, the
// other methods go by the built-in table, whose prices may be too low.
func (b *Book) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refresh()
	return b.err
}

// Price gives the price of a model at a provider. It is never nil: if the model is not known, it is a guess.
func (b *Book) Price(provider, name string) *Model {
	if m := b.Find(provider, name); m != nil {
		return m
	}
	m := &Model{ID: text.Clip(strings.Clone(name), MaxName), Guessed: true, periods: make([]period, 1)}
	m.periods[0].rates[Input], m.periods[0].rates[Output] = &rate{base: 10 * dollar}, &rate{base: 50 * dollar}
	return m
}

// Notice tells the user that the model's price is a guess, and how to make it exact. It is empty if it is not a guess.
func (m *Model) Notice() string {
	if !m.Guessed {
		return ""
	}
	return fmt.Sprintf("The price of %[1]s is a guess: run 'vaduno-hook meter update', or set it under [prices.%[1]s] in %s.",
		text.TOML(m.ID), config.FileName)
}

// Find gives the price of a model at a provider, or nil if neither the config nor the table has it. With no provider,
// it gives the price at the model's maker.
func (b *Book) Find(provider, name string) *Model {
	if len(name) > MaxName {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refresh()
	m, cached := b.found[query{provider, name}]
	if cached {
		return m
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
	return m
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
