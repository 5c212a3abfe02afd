package main

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/estimate"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func repriceCommand() *cli.Command {
	const usage = "price the estimates on standard input for vaduno-hook, which has no table of prices"
	return &cli.Command{Name: "reprice", Usage: usage, Hidden: true, Action: reprice}
}

func reprice(c *cli.Context) error {
	home, err := command.Home(c)
	if err != nil {
		return err
	}
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	var usages []estimate.Usage
	if err := wire.Decode(input, &usages); err != nil {
		return err
	}
	priced, err := pricesIn(home)(usages)
	if err != nil {
		return err
	}
	return wire.WriteLine(os.Stdout, priced)
}

// pricesIn prices usage by what a home's table and config say at the time of asking.
func pricesIn(home string) estimate.Prices {
	return func(usages []estimate.Usage) ([]policy.Intent, error) {
		book, err := pricesOf(home)
		if err != nil {
			return nil, err
		}
		priced := make([]policy.Intent, len(usages))
		for i, u := range usages {
			priced[i] = book.Reprice(u.Intent, u.At)
		}
		return priced, nil
	}
}

// pricesOf gives the prices that a meter of the home would use. Without a config, those are the table's own.
func pricesOf(home string) (*price.Book, error) {
	var own config.Meter
	cfg, err := config.Load(home)
	if err == nil {
		own, err = cfg.Meter()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	book, err := price.Open(home, own.Prices)
	if err != nil {
		return nil, err
	}
	return book, book.Err()
}
