package doctor

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/ledger/inbox"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func TestStaleHoldsAndKeptSettlementsAreFound(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.WriteFile(filepath.Join(home, config.FileName), config.Starter("USD"), 0o600))
	must(budget.Create(home, false))
	holdSince := func(id string, age time.Duration) {
		opts := budget.Options{Policies: budget.Fixed(policy.Set{})}
		opts.Now = func() time.Time { return time.Now().Add(-age) }
		req := budget.Request{Call: budget.Call{ID: id}, Intents: []policy.Intent{{Amount: policy.Unit}}}
		d := budget.Open(home, opts).Authorize(t.Context(), req)
		if d.Verdict != budget.Authorized {
			t.Fatal(d.Reason)
		}
	}
	want := func(check string, want bool) {
		t.Helper()
		found := false
		for _, f := range Examine(t.Context(),
			Options{Target: host.Target{ManagedFile: home + "/managed.json"}, Home: home}).Findings {
			found = found || f.Check == check && f.Level == host.Warning && f.Fix != ""
		}
		if found != want {
			t.Errorf("%s: found should be %v", check, want)
		}
	}
	want("stale-holds", false)
	want("packs", false)
	holdSince("old", 2*staleAfter)
	want("stale-holds", true)
	want("kept-settlements", false)
	must(inbox.Inbox(home).Keep(map[string]any{}, time.Now()))
	want("kept-settlements", true)
	must(os.WriteFile(filepath.Join(home, config.FileName), []byte("version = 1\npacks = ['stripe']"), 0o600))
	want("packs", true)
}
