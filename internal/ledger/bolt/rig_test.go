package bolt_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

var now = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// home is a real home, with a cap of 40 in 24 hours.
type home struct {
	*budget.Guard
	t     *testing.T
	dir   string
	store *bolt.Store
}

func emptyHome(t *testing.T) *home {
	dir := t.TempDir()
	set := policy.Set{
		Root: policy.Policy{
			Currency: "USD", Limits: []policy.Limit{
				{Amount: new(40 * policy.Unit), Per: "24h"}, {Calls: new(int64(99)), Per: "total", Each: "merchant"},
			},
		},
		Agents: map[string]policy.Policy{"ann": {}},
	}
	return &home{
		budget.Open(dir, budget.Options{Policies: budget.Fixed(set), Now: func() time.Time { return now }}), t, dir,
		bolt.New(dir),
	}
}

func payment(id, key, agent string, amount policy.Amount) budget.Request {
	return budget.Request{
		Call:    budget.Call{ID: id, Session: "s", Tool: "pay", Caller: budget.Caller{Agent: agent}},
		Intents: []policy.Intent{{Amount: amount * policy.Unit, Merchant: "m" + id[len(id)-1:], Key: key}},
	}
}

// usedHome has spent 20 and holds 10. It is frozen, and its agent's grant is revoked.
func usedHome(t *testing.T) *home {
	h, ctx := emptyHome(t), t.Context()
	check(h.store.Create(ctx, bolt.IfNew, now))
	for i := range 30 {
		id := fmt.Sprint("call", i)
		if d := h.Authorize(ctx, payment(id, "order"+id, "", 1)); d.Verdict != budget.Authorized {
			t.Fatal(d.Reason)
		}
		if i%3 != 0 {
			must(h.Confirm(ctx, id))
		}
	}
	must(h.RevokeGrant(ctx, must(h.IssueGrant(ctx, "agent:ann", "trial", policy.Policy{})).ID))
	check(h.Freeze(ctx, "drill"))
	return h
}

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }
func (h *home) read(name string) []byte { return must(os.ReadFile(h.path(name))) }

func (h *home) write(name string, data []byte) { check(os.WriteFile(h.path(name), data, 0o600)) }

// become leaves the home with these two files alone. Nil is a file that is missing.
func (h *home) become(ledgerFile, headFile []byte) {
	for _, file := range must(os.ReadDir(h.dir)) {
		if !file.IsDir() {
			check(os.Remove(h.path(file.Name())))
		}
	}
	for name, data := range map[string][]byte{"ledger.db": ledgerFile, "head": headFile} {
		if data != nil {
			h.write(name, data)
		}
	}
}

func (h *home) verify() error {
	scratch := must(bolt.NewDraft(h.dir))
	defer scratch.Discard()
	_, err := ledger.Verify(h.t.Context(), h.store, scratch, nil)
	return err
}

// distrusts is the one answer that may replace a right one: a denial with its cause and the way back.
const distrusts = "distrusts"

func (h *home) pay(req budget.Request) string {
	d := h.Authorize(h.t.Context(), req)
	switch {
	case d.Code != policy.HydrationRequired && d.Code != policy.LedgerUnavailable:
		return fmt.Sprint(d.Verdict, " ", d.Code)
	case strings.Contains(d.Reason, "To recover: ") && !strings.Contains(d.Reason, "panicked"):
		return distrusts
	}
	return d.Reason
}

func outcome(answer string, err error) string {
	switch {
	case err == nil:
		return answer
	case errors.Is(err, ledger.ErrDamaged) && !strings.Contains(err.Error(), "panicked"):
		return distrusts
	}
	return err.Error()
}

func (h *home) figures() string {
	s, err := h.Status(h.t.Context(), budget.StatusQuery{})
	if err != nil {
		return outcome("", err)
	}
	return fmt.Sprintf("spent %s, held %s, %d rows", s.Limits[0].Spent, s.Limits[0].Held, len(s.Limits))
}

// exam is what a used home must answer, in order. Most questions write, and so spread whatever damage they can.
var exam = []struct {
	ask  func(*home) string
	want string
}{
	{func(h *home) string { return h.pay(payment("a", "", "", 1)) }, "deny FROZEN"},
	{func(h *home) string { return outcome("done", h.Unfreeze(h.t.Context())) }, "done"},
	{func(h *home) string { return h.pay(payment("b", "", "", 11)) }, "deny BUDGET_EXCEEDED"},
	{func(h *home) string { return h.pay(payment("c7", "ordercall7", "", 1)) }, "deny ALREADY_EXECUTED"},
	{func(h *home) string { return h.pay(payment("call21", "", "", 1)) }, "deny INTENT_UNRESOLVED"},
	{func(h *home) string { return h.pay(payment("d", "", "ann", 1)) }, "deny POLICY_REVOKED"},
	{func(h *home) string { e, err := h.Release(h.t.Context(), "call3"); return outcome(e.State, err) }, "released"},
	{func(h *home) string { return h.pay(payment("e", "", "", 11)) }, "authorized "},
	{(*home).figures, "spent 20.00, held 20.00, 12 rows"},
}

// sit takes the exam from a question on, and gives the question at which the home distrusted its ledger.
func (h *home) sit(damage string, from int) (stopped int) {
	for stopped = from; stopped < len(exam); stopped++ {
		if got := exam[stopped].ask(h); got == distrusts {
			break
		} else if got != exam[stopped].want {
			h.t.Fatalf("%s: question %d: got %q, want %q", damage, stopped, got, exam[stopped].want)
		}
	}
	return stopped
}

// fate is what became of a damaged home.
type fate struct {
	denied, unrestorable bool
	lostRows             uint64
}

// survives checks that a damaged home answers rightly or not at all, and that hydrate restores it or reports a loss.
func (h *home) survives(damage string) (f fate) {
	stopped := h.sit(damage, 0)
	if f.denied = stopped < len(exam); f.denied && !errors.Is(h.verify(), ledger.ErrDamaged) {
		h.t.Fatalf("%s: spending is denied, and verify says %v", damage, h.verify())
	}
	lost, err := h.store.Hydrate(h.t.Context(), now, nil)
	if f.unrestorable = errors.Is(err, ledger.ErrDamaged); err != nil && !f.unrestorable {
		h.t.Fatalf("%s: hydrate: %v", damage, err)
	}
	for _, gap := range lost {
		f.lostRows += gap.To - gap.From + 1
	}
	switch {
	case f.unrestorable || f.lostRows > 0:
		if got := h.pay(payment("z", "", "", 1)); got != distrusts {
			h.t.Fatalf("%s: after losing %v the answer is %q", damage, lost, got)
		}
	case h.sit(damage+", rebuilt", min(stopped, len(exam)-1)) < len(exam):
		h.t.Fatalf("%s: hydrate reports no loss, and spending is still denied", damage)
	}
	return f
}
