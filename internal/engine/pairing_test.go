package engine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/toolcall"
)

func TestCallsWithoutIDsCountOnceEach(t *testing.T) {
	home := t.TempDir()
	const rules = "version = 1\n[policy]\ncurrency = 'USD'\n[[rule]]\nname = 'pay'\ncommand = 'pay'\namount = '1'\n"
	if err := errors.Join(os.WriteFile(filepath.Join(home, config.FileName), []byte(rules), 0o600),
		budget.Create(home, false)); err != nil {
		t.Fatal(err)
	}
	const calls = 4
	// deliver sends identical events at once, each through two registrations.
	deliver := func(phase host.Phase, line string) {
		var all sync.WaitGroup
		for _, via := range slices.Repeat([]string{"user", "project"}, calls) {
			event := host.Event{Phase: phase, NoID: true, Call: toolcall.Call{Call: resolve.ShellCall(line), Via: via}}
			event.Session = "s"
			all.Go(func() {
				if a := Open(home).Answer(t.Context(), event, nil); a.Refusal() != "" || a.Notice() != "" {
					t.Error(a.Refusal(), a.Notice())
				}
			})
		}
		all.Wait()
	}
	want := func(held, executed int) {
		t.Helper()
		states := map[string]int{}
		for e, err := range Open(home).Guard.Search(t.Context(), budget.Query{}) {
			if err != nil {
				t.Fatal(err)
			}
			states[e.State]++
		}
		notes, _ := os.ReadDir(filepath.Join(home, "memory", "calls"))
		if states["held"] != held || states["executed"] != executed || len(notes) != min(held, 1) {
			t.Errorf("%v and %d notes, want %d held and %d executed", states, len(notes), held, executed)
		}
	}
	deliver(host.Before, "ls")
	deliver(host.After, "ls")
	if exists(filepath.Join(home, "memory")) {
		t.Error("a free call wrote a file")
	}
	deliver(host.Before, "pay")
	deliver(host.After, "ls")
	want(calls, 0)
	deliver(host.After, "pay")
	want(0, calls)
	deliver(host.Before, "pay")
	want(calls, calls)
}
