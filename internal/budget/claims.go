package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

const defaultClaimTimeout = 5 * time.Minute

func (w *work) heldBy(c Claim) string {
	return fmt.Sprintf("%q is claimed by %s (%s) until it is dropped or times out %s", c.Name, c.Holder,
		cmp.Or(c.Reason, "no reason given"), w.when(c.Expires))
}

func (j *judgement) checkClaims() {
	for _, l := range j.lines {
		for _, name := range l.Claims {
			c, held := j.Claim(name, j.now)
			if held {
				j.add(object(policy.ClaimHeld, "%s", j.heldBy(c)))
			}
		}
	}
}

func (w *work) takeClaims(e Entry) {
	for _, l := range e.Lines {
		for _, name := range l.Claims {
			_, held := w.Claim(name, w.now)
			if !held {
				w.record("claim.taken", Event{
					Claim: &Claim{
						Name: name, Holder: e.ID, Reason: "rule " + l.Rule, Expires: w.now.Add(defaultClaimTimeout),
					},
				})
			}
		}
	}
}

// dropClaims frees the claims of an entry, except those that have timed out and gone to another holder.
func (w *work) dropClaims(e Entry) {
	for _, l := range e.Lines {
		for _, name := range l.Claims {
			c, held := w.Claim(name, w.now)
			if held && c.Holder == e.ID {
				w.drop(c)
			}
		}
	}
}

func (w *work) drop(c Claim) Claim {
	c.Dropped = true
	w.record("claim.dropped", Event{Claim: &c})
	return c
}

// TakeClaim takes a name exclusively until it is dropped or the timeout passes (five minutes if zero).
// If the name is taken, even by the same operator, the error is a [*Denial].
func (g *Guard) TakeClaim(ctx context.Context, name, reason string, timeout time.Duration) (Claim, error) {
	if strings.TrimSpace(name) == "" || timeout < 0 {
		return Claim{}, errors.New("a claim needs a name, and a timeout that is not negative")
	}
	return act(ctx, g, func(w *work) (Claim, error) {
		other, held := w.Claim(name, w.now)
		if held {
			return other, refuse(policy.ClaimHeld, "%s", w.heldBy(other))
		}
		c := Claim{
			Name: name, Holder: w.by.Name, Reason: reason, Expires: w.now.Add(cmp.Or(timeout, defaultClaimTimeout)),
		}
		w.record("claim.taken", Event{Claim: &c})
		return c, nil
	})
}

// DropClaim frees a name, whoever holds it.
func (g *Guard) DropClaim(ctx context.Context, name string) (Claim, error) {
	return act(ctx, g, func(w *work) (Claim, error) {
		c, held := w.Claim(name, w.now)
		if !held {
			return c, fault.Hint(fmt.Errorf("claim %q: %w", name, ErrNotFound),
				"'vaduno-hook claim list' shows those that hold")
		}
		return w.drop(c), nil
	})
}

// Claims gives the claims that hold now, by name.
func (g *Guard) Claims(ctx context.Context) ([]Claim, error) {
	return look(ctx, g, func(w *work) []Claim {
		return slices.SortedFunc(slices.Values(w.Claims(w.now)), func(a, b Claim) int {
			return cmp.Compare(a.Name, b.Name)
		})
	})
}
