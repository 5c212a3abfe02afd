package budget_test

import (
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func TestAnIdenticalPaymentAsks(t *testing.T) {
	r := newRig(t, cardPolicy())
	refund := func(id, fingerprint, key string) budget.Request {
		req := order(id, "1", key)
		req.Intents[0].Fingerprint = fingerprint
		return req
	}
	first := refund("1", "a", "")
	r.want(first, "authorized")
	r.settle(first, budget.NeverRan)
	second := refund("2", "a", "")
	r.want(second, "authorized")
	if d := r.want(refund("while it runs", "a", ""), "ask"); d.Code != policy.PossibleDuplicate {
		t.Errorf("the code is %s", d.Code)
	}
	r.release("while it runs")
	r.settle(second, budget.Executed)
	r.want(refund("3", "a", ""), "ask")
	r.want(refund("4", "b", ""), "authorized")

	keyed := refund("5", "c", "k")
	r.want(keyed, "authorized")
	r.settle(keyed, budget.Executed)
	r.want(refund("6", "c", "k"), "ALREADY_EXECUTED")

	twice := refund("7", "d", "")
	twice.Intents = append(twice.Intents, twice.Intents[0])
	r.want(twice, "ask")

	r.now = r.now.Add(24*time.Hour + time.Second)
	r.want(refund("8", "a", ""), "authorized")
}
