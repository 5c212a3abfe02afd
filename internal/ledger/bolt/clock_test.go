package bolt_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func TestAWrongClockLosesNoSpend(t *testing.T) {
	const year, over = 365 * 24 * time.Hour, "deny BUDGET_EXCEEDED"
	for _, per := range []string{"24h", "day", "week", "month"} {
		h, clock := emptyHome(t), now
		check(h.store.Create(t.Context(), bolt.IfNew, now))
		set := policy.Set{
			Root: policy.Policy{Currency: "USD", Limits: []policy.Limit{{Amount: new(10 * policy.Unit), Per: per}}},
		}
		h.Guard = budget.Open(h.dir, budget.Options{
			Policies: budget.Fixed(set), Now: func() time.Time { return clock },
		})
		for i, step := range []struct {
			off    time.Duration
			amount policy.Amount
			want   string
		}{
			{0, 6, "authorized "},
			{-time.Hour, 5, over}, {-year, 5, over}, {-100 * year, 5, over},
			{year, 3, "authorized "},
			{0, 2, over}, // Corrected, both count.
			{0, 1, "authorized "},
			{year / 2, 8, over}, // What is dated in the future counts until its own window has passed.
			{2 * year, 10, "authorized "},
		} {
			clock = now.Add(step.off)
			if got := h.pay(payment(fmt.Sprint(i), "", "", step.amount)); got != step.want {
				t.Errorf("per %s, step %d: got %q, want %q", per, i, got, step.want)
			}
		}
		check(h.verify())
	}
}
