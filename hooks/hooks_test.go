package hooks_test

import (
	"testing"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/hooks"
	"github.com/vaduno/vaduno-hook/resolve"
)

const rules = `
[[rule]]
name = "buy"
command = "shopctl buy"
amount = "5"
charged = "${response.charged}"
`

func TestParsedRulesGuardAFrameworksOwnShellTool(t *testing.T) {
	home := t.TempDir()
	if err := guard.Create(home, false); err != nil {
		t.Fatal(err)
	}
	parsed, err := resolve.Parse("rules.toml", []byte(rules))
	if err != nil {
		t.Fatal(err)
	}
	set := policy.Set{Agents: map[string]policy.Policy{"scout": {Currency: "USD", AskAbove: new(policy.Unit)}}}
	h := hooks.Hooks{Resolver: parsed, Guard: guard.Open(home, guard.Options{Policies: guard.Fixed(set)})}
	call := func(id string) hooks.Call {
		return hooks.Call{
			Call:   resolve.Call{Session: "s", ID: id, Tool: "terminal", Kind: "shell", Line: "cd /tmp && shopctl buy"},
			Caller: guard.Caller{Agent: "scout"},
		}
	}

	refused := call("refused")
	if d := h.Decide(t.Context(), refused); d.Verdict != guard.Ask {
		t.Fatalf("want a question, got %+v", d)
	}
	if r, err := h.Refused(t.Context(), refused); err != nil || r.Entry.State != "released" {
		t.Errorf("want the hold released, got %+v, %v", r.Entry, err)
	}

	failed := call("failed")
	h.Decide(t.Context(), failed)
	failed.Failed = true
	if r, err := h.Settled(t.Context(), failed); err != nil || r.Entry.State != "failed" || !r.Entry.Shell {
		t.Errorf("want a failed shell line, got %+v, %v", r.Entry, err)
	}

	dearer := call("dearer")
	h.Decide(t.Context(), dearer)
	dearer.Response = []byte(`{"charged": 6}`)
	if r, err := h.Settled(t.Context(), dearer); err != nil || r.Entry.Amount != 6*policy.Unit {
		t.Errorf("want the charge of 6.00, got %+v, %v", r.Entry, err)
	}

	unattended := call("unattended")
	unattended.Unattended = true
	if d := h.Decide(t.Context(), unattended); d.Verdict != guard.Deny || d.Approval == "" {
		t.Errorf("want it queued, got %+v", d)
	}
}

func TestHooksThatLackAPartDeny(t *testing.T) {
	pays := hooks.ResolverFunc(func(resolve.Call) ([]policy.Intent, error) {
		return []policy.Intent{{Amount: policy.Unit}}, nil
	})
	for _, h := range []hooks.Hooks{{}, {Resolver: pays}} {
		if d := h.Decide(t.Context(), hooks.Call{Call: resolve.Call{ID: "a", Tool: "pay"}}); d.Verdict != guard.Deny {
			t.Errorf("got %+v", d)
		}
	}
}
