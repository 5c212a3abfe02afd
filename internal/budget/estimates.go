package budget

import (
	"context"
	"fmt"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Correction gives a new cost to one estimated line of an entry. Both amounts are net of refunds.
type Correction struct {
	Entry string `json:"entry"`
	// Line is the place of the line among the entry's intents, from 0.
	Line int `json:"line"`
	// From is the estimate that is replaced.
	From policy.Amount `json:"from"`
	To   policy.Amount `json:"to"`
	// Estimate says that the new cost is a guess too.
	Estimate bool `json:"estimate,omitzero"`
}

// Correct makes all of the corrections, or none. It refuses one whose line is no longer the estimate that it names.
func (g *Guard) Correct(ctx context.Context, corrections []Correction) error {
	_, err := act(ctx, g, func(w *work) (bool, error) {
		for rest := corrections; len(rest) > 0; {
			e, found := w.Entry(rest[0].Entry)
			if !found || !g.visibility.Sees(e.AccountNames()...) {
				return false, fmt.Errorf("entry %q: %w", rest[0].Entry, ErrNotFound)
			}
			before := e.Amount
			for ; len(rest) > 0 && rest[0].Entry == e.ID; rest = rest[1:] {
				if err := rest[0].apply(&e); err != nil {
					return false, err
				}
			}
			w.recordEntry("entry.corrected", &e, "it was estimated at "+before.In(e.Currency))
		}
		return true, nil
	})
	return err
}

func (c Correction) apply(e *Entry) error {
	if c.Line < 0 || c.Line >= len(e.Lines) || c.From <= 0 || e.Estimated(e.Lines[c.Line]) != c.From {
		return fault.Hint(fmt.Errorf("%s no longer has an estimate of %s", e.ID, c.From),
			"'vaduno-hook entries --estimates' lists those that are left")
	}
	l := &e.Lines[c.Line]
	if c.To < 0 || c.To > policy.MaxAmount-l.Refunded {
		return refuse(policy.InvalidAmount, "an amount must be from zero to %s", policy.MaxAmount)
	}
	l.Amount = l.Refunded + c.To
	l.Unknown, l.Estimate = false, 0
	if c.Estimate && c.To > 0 {
		l.Unknown, l.Estimate = true, l.Amount
	}
	return nil
}
