package engine_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/toolcall"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// everyday gives an engine on the starter config, the lines of the corpus, and the call that a line stands for.
// The home has no ledger, so any call that reaches the guard is denied.
func everyday(t testing.TB) (e *engine.Engine, lines []string, callOf func(string) toolcall.Call) {
	user := t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	home, project := filepath.Join(user, ".vaduno"), filepath.Join(user, "project")
	corpus, err := txtar.ParseFile("testdata/everyday.txtar")
	if err == nil {
		err = txtar.Write(corpus, project)
	}
	if err == nil {
		err = os.Mkdir(home, 0o700)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(home, config.FileName), config.Starter("USD"), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(corpus.Comment)) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	e = engine.Open(home)
	if e.Invalid != nil {
		t.Fatal(e.Invalid)
	}
	return e, lines, func(line string) toolcall.Call {
		c := resolve.Call{Session: "s", ID: "id", Tool: "Bash", Dir: project}
		if tool, input, ok := strings.Cut(line, " {"); ok && !strings.Contains(tool, " ") {
			if c.Tool, c.Input = tool, []byte("{"+input); !wire.Raw(c.Input).IsValid() {
				t.Fatalf("not JSON: %s", line)
			}
		} else {
			c.Input, _ = wire.Encode(map[string]string{"command": strings.ReplaceAll(line, "¶", "\n")})
		}
		return toolcall.Call{Call: c, Caller: budget.Caller{Project: project}}
	}
}

func TestEverydayWorkGetsNoOpinion(t *testing.T) {
	e, lines, callOf := everyday(t)
	distinct := map[string]bool{}
	for _, line := range lines {
		distinct[line] = true
		if d := decide(e, callOf(line)); d.Verdict != budget.None || d.Warnings != nil {
			t.Errorf("%s\n%s: %+v %s", line, d.Verdict, d.Intents, d.Warnings)
		}
		if a := e.Answer(t.Context(), host.Event{Phase: host.After, Call: callOf(line)}, nil); a.Err != nil ||
			a.Receipt.Kept || a.Receipt.Warnings != nil {
			t.Errorf("%s\nsettled: %+v, %v", line, a.Receipt, a.Err)
		}
	}
	for _, line := range []string{"sh scripts/refund.sh", "python summarize.py", "mcp__shop__buy {}"} {
		if decide(e, callOf(line)).Verdict == budget.None {
			t.Errorf("the rules are not on: %s passes too", line)
		}
	}
	if len(distinct) < 300 {
		t.Errorf("the corpus has only %d distinct calls", len(distinct))
	}
	t.Log(len(distinct), "calls")
}

func BenchmarkEverydayWork(b *testing.B) {
	e, lines, callOf := everyday(b)
	calls := make([]toolcall.Call, len(lines))
	for i, line := range lines {
		calls[i] = callOf(line)
	}
	for i := 0; b.Loop(); i++ {
		decide(e, calls[i%len(calls)])
	}
}

func decide(e *engine.Engine, c toolcall.Call) budget.Decision {
	return *e.Answer(context.Background(), host.Event{Call: c}, nil).Decision
}
