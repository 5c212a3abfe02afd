package guard_test

import (
	"context"
	"testing"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
)

func TestEachOutcomeLeavesWhatItShouldCounted(t *testing.T) {
	left := map[guard.Outcome]string{guard.Executed: "15.00", guard.Failed: "15.00", guard.NeverRan: "20.00"}
	for outcome, want := range left {
		g, done := scratchGuard()
		defer done()
		call := guard.Call{ID: "a", Session: "s"}
		g.Authorize(t.Context(), guard.Request{Call: call, Intents: []policy.Intent{{Amount: 5 * policy.Unit}}})
		if _, err := g.Settle(t.Context(), guard.Settlement{Call: call, Outcome: outcome}); err != nil {
			t.Fatal(err)
		}
		status, err := g.Status(t.Context(), guard.StatusQuery{Caller: &call.Caller})
		if err != nil || status.Holds != 0 || status.Limits[0].Remaining != want {
			t.Errorf("%s: want %s left, got %+v, %v", outcome, want, status, err)
		}
	}
}

func TestAGuardWithoutPoliciesPaysNothing(t *testing.T) {
	home := t.TempDir()
	if err := guard.Create(home, false); err != nil {
		t.Fatal(err)
	}
	req, paid := guard.Request{Intents: []policy.Intent{{Amount: policy.Unit}}}, false
	err := guard.Open(home, guard.Options{}).Execute(t.Context(), req, func(context.Context) error {
		paid = true
		return nil
	})
	if err == nil || paid {
		t.Errorf("the error is %v, and paid is %t", err, paid)
	}
}
