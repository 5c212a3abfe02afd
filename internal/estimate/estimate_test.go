package estimate_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/estimate"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func linesOf(amounts ...policy.Amount) (lines []estimate.Line) {
	for i, amount := range amounts {
		same := budget.Correction{Entry: fmt.Sprint("pay_", i+1), From: amount, To: amount, Estimate: true}
		lines = append(lines, estimate.Line{Correction: same})
	}
	return lines
}

func TestSharesAreInProportionAndAddUpExactly(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	amount := func() policy.Amount { return policy.Amount(r.Int64N(int64(policy.MaxAmount)) >> r.IntN(60)) }
	for range 2000 {
		var amounts []policy.Amount
		var whole float64
		for range 1 + r.IntN(20) {
			amounts = append(amounts, 1+amount())
			whole += float64(amounts[len(amounts)-1])
		}
		lines, total := linesOf(amounts...), amount()
		if err := estimate.Share(lines, total); err != nil {
			t.Fatal(err)
		}
		left := total
		for _, l := range lines {
			left -= l.To
			off := float64(l.To) - float64(total)*float64(l.From)/whole
			if l.To < 0 || l.Estimate || max(off, -off) > 1+float64(total)/1e12 {
				t.Fatalf("%s of %v gives %+v", total, amounts, l.Correction)
			}
		}
		if left != 0 {
			t.Fatalf("%s of %v leaves %d millionths", total, amounts, left)
		}
	}
}

func TestATotalNeedsEstimatesInOneCurrency(t *testing.T) {
	mixed := linesOf(1, 2)
	mixed[0].Intent.Currency, mixed[1].Intent.Currency = "USD", "EUR"
	for want, lines := range map[string][]estimate.Line{"in USD and in EUR": mixed, "no estimate was chosen": nil} {
		if err := estimate.Share(lines, 5); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// fading is a ledger that takes one batch of corrections, and then goes away.
type fading struct {
	taken int
}

func (f *fading) correct(_ context.Context, some []budget.Correction) error {
	if f.taken > 0 {
		return errors.New("the server is away")
	}
	f.taken = len(some)
	return nil
}

func TestAFailureHalfwaySaysWhatWasCorrected(t *testing.T) {
	lines := linesOf(make([]policy.Amount, 300)...)
	for i := range lines {
		lines[i].To = policy.Unit
	}
	err := estimate.Apply(t.Context(), lines, new(fading).correct)
	said := fmt.Sprint(err, "; ", fault.HintOf(err))
	if !strings.Contains(said, "only 200 of 300") || !strings.Contains(said, "take 200.00 off") {
		t.Error(said)
	}
}
