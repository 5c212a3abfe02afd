// Package estimate works out corrections for the payments whose cost is a guess, and has a ledger make them.
package estimate

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/big"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Usage is a payment and the time whose prices apply to it.
type Usage struct {
	Intent policy.Intent `json:"intent"`
	At     time.Time     `json:"at"`
}

// Line is one estimated payment, and what is to become of it.
type Line struct {
	Usage
	budget.Correction
	refunded policy.Amount
}

// Changes reports whether the line is to be anything but the estimate that it is.
func (l Line) Changes() bool { return l.To != l.From || !l.Estimate }

// Find gives the estimates that some keys choose among the entries of a search, each to be left as it is.
// An empty currency stands for any.
func Find(entries iter.Seq2[budget.Entry, error], where map[string]string, currency string) (lines []Line, err error) {
	for e, err := range entries {
		if err != nil {
			return nil, err
		}
		for i, l := range e.Lines {
			amount := e.Estimated(l)
			if amount > 0 && chooses(where, l.Intent) && (currency == "" || currency == l.Currency) {
				same := budget.Correction{Entry: e.ID, Line: i, From: amount, To: amount, Estimate: true}
				lines = append(lines, Line{Usage{l.Intent, e.At}, same, l.Refunded})
			}
		}
	}
	return lines, nil
}

// chooses applies the keys in which the lines of one entry can differ. The search has applied the others.
func chooses(where map[string]string, in policy.Intent) bool {
	want := policy.Intent{Merchant: where["merchant"], Category: where["category"]}.Priced("")
	for key, same := range map[string]bool{
		"merchant": in.Merchant == want.Merchant,
		"category": in.Category == want.Category,
		"rule":     in.Rule == where["rule"],
		"model":    in.Model == where["model"],
	} {
		_, given := where[key]
		if given && !same {
			return false
		}
	}
	return true
}

// Prices answers an intent for each usage.
type Prices func([]Usage) ([]policy.Intent, error)

// Reprice sets the lines that have tokens to the cost that price gives them.
func Reprice(lines []Line, price Prices) error {
	var metered []*Line
	var usages []Usage
	for i, l := range lines {
		if l.Intent.Tokens != nil && l.Intent.Currency == "USD" { // Every price of a model is in dollars.
			metered, usages = append(metered, &lines[i]), append(usages, l.Usage)
		}
	}
	if len(usages) == 0 {
		return nil
	}
	priced, err := price(usages)
	if err != nil {
		return err
	}
	if len(priced) != len(usages) {
		return fmt.Errorf("%d estimates were to be priced, and %d prices came back", len(usages), len(priced))
	}
	for i, in := range priced {
		if in.Unknown {
			in.Amount = max(in.Amount, in.Estimate)
		}
		l := metered[i]
		l.To = max(in.Amount-l.refunded, 0)
		l.Estimate = in.Unknown && l.To > 0
	}
	return nil
}

// Share makes the lines exact, and divides a total among them in proportion to their estimates.
func Share(lines []Line, total policy.Amount) error {
	if len(lines) == 0 && total > 0 {
		return fault.Hint(errors.New("no estimate was chosen, so the amount would not be counted"),
			"'vaduno-hook entries' lists the payments, and 'vaduno-hook settle ID --amount N' corrects one")
	}
	whole := new(big.Int)
	for _, l := range lines {
		first := lines[0].Intent.Currency
		if l.Intent.Currency != first {
			err := fmt.Errorf("the estimates are in %s and in %s, so they have no one total", first, l.Intent.Currency)
			return fault.Hint(err, "choose those of one currency, with --merchant or --rule")
		}
		whole.Add(whole, big.NewInt(int64(l.From)))
	}
	// Only the running total is rounded, so the shares add up exactly.
	upTo, given := new(big.Int), policy.Amount(0)
	for i, l := range lines {
		upTo.Add(upTo, big.NewInt(int64(l.From)))
		due := new(big.Int).Mul(upTo, big.NewInt(int64(total)))
		lines[i].To = policy.Amount(due.Quo(due, whole).Int64()) - given
		lines[i].Estimate = false
		given += lines[i].To
	}
	return nil
}

const (
	// batch is how many corrections one transaction takes, so that payments go on between them.
	batch        = 200
	batchTimeout = 10 * time.Second
)

// Apply makes the corrections of the lines that change. After an error, it says how far it came.
func Apply(ctx context.Context, lines []Line, correct func(context.Context, []budget.Correction) error) error {
	var corrections []budget.Correction
	for _, l := range lines {
		if l.Changes() {
			corrections = append(corrections, l.Correction)
		}
	}
	done, cost := 0, policy.Amount(0)
	for some := range slices.Chunk(corrections, batch) {
		ctx, cancel := context.WithTimeout(ctx, batchTimeout)
		err := correct(ctx, some)
		cancel()
		if err != nil && done > 0 {
			err = fmt.Errorf("only %d of %d estimates were corrected, to %s: %w", done, len(corrections), cost, err)
			return fault.Hint(err, "run the command again for the rest, and take %s off any --amount", cost)
		}
		if err != nil {
			return err
		}
		for _, c := range some {
			done, cost = done+1, cost.Plus(c.To)
		}
	}
	return nil
}
