// Package price knows what models cost.
package price

import (
	"context"
	"errors"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/config"
)

// Book finds prices.
type Book struct{ own map[string]config.Price }

// Open gives a home's prices.
func Open(_ string, own map[string]config.Price) (*Book, error) { return &Book{own}, nil }

// Own finds one of the owner's prices.
func (b *Book) Own(model string) (config.Price, bool) {
	p, ok := b.own[strings.ToLower(model)]
	return p, ok
}

// Row is one provider's price for a model.
type Row struct {
	Model string `json:"model"`
}

func (r Row) String() string { return r.Model }

// Describe gives the prices of a model.
func (b *Book) Describe(model string) ([]Row, error) {
	if _, ok := b.Own(model); !ok {
		return nil, errors.New("no price is known")
	}
	return []Row{{model}}, nil
}

// Update stores a newer table in the home.
func Update(_ context.Context, _, _ string) (note string, err error) {
	return "", errors.New("this build has no table to update")
}
