package toolcall_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/toolcall"
)

var call = toolcall.Call{Call: resolve.Call{Session: "s", ID: "a", Tool: "pay"}}

func pays(resolve.Call) ([]policy.Intent, error)   { return []policy.Intent{{Amount: policy.Unit}}, nil }
func free(resolve.Call) ([]policy.Intent, error)   { return nil, nil }
func fails(resolve.Call) ([]policy.Intent, error)  { return nil, errors.New("boom") }
func panics(resolve.Call) ([]policy.Intent, error) { panic("boom") }

func newGuard(t *testing.T) *budget.Guard {
	home := t.TempDir()
	if err := budget.Create(home, false); err != nil {
		t.Fatal(err)
	}
	return budget.Open(home, budget.Options{Policies: budget.Fixed(policy.Set{})})
}

func TestAResolverThatFailsOrPanicsDenies(t *testing.T) {
	for _, resolver := range []toolcall.ResolverFunc{fails, panics} {
		h := toolcall.Hooks{Resolver: resolver, Guard: newGuard(t)}
		if d := h.Decide(t.Context(), call); d.Code != policy.IntentResolveFailed || d.Verdict != budget.Deny ||
			!strings.Contains(d.Reason, "boom") {
			t.Errorf("got %+v", d)
		}
	}
}

func TestAPanicInTheGuardDenies(t *testing.T) {
	d := toolcall.Hooks{Resolver: toolcall.ResolverFunc(pays)}.Decide(t.Context(), call)
	if d.Verdict != budget.Deny || d.Code != policy.InternalError {
		t.Fatalf("got %+v", d)
	}
}

func TestACheckThatNeverEndsDenies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		defer close(stuck)
		h := toolcall.Hooks{
			Resolver: toolcall.ResolverFunc(func(resolve.Call) ([]policy.Intent, error) { <-stuck; return nil, nil }),
		}
		if d := h.Decide(context.Background(), call); d.Verdict != budget.Deny ||
			!strings.Contains(d.Reason, "in time") {
			t.Fatalf("got %+v", d)
		}
	})
}

func TestACallIsSettledByItsIDWhateverItResolvesToNow(t *testing.T) {
	for _, later := range []toolcall.ResolverFunc{free, fails, panics} {
		h := toolcall.Hooks{Resolver: toolcall.ResolverFunc(pays), Guard: newGuard(t)}
		h.Decide(t.Context(), call)
		h.Resolver = later
		if r, err := h.Settled(t.Context(), call); err != nil || r.Entry == nil || r.Entry.State != "executed" {
			t.Errorf("got %+v, %v", r, err)
		}
	}
}
