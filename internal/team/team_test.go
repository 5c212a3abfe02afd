//go:build unix

package team

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger/inbox"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// joined gives a guard whose helper logs each request and prints the file "answer". The real server is tested in
// cmd/vaduno-server.
func joined(t *testing.T) (g Guard, answer func(string), requests func() string) {
	home := t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(home, name), []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	write("helper", "#!/bin/sh\ncd '"+home+"' && /bin/cat >>requests && /bin/cat answer")
	if err := (Membership{URL: "https://team.example", Helper: filepath.Join(home, "helper")}).Save(home); err != nil {
		t.Fatal(err)
	}
	return Guard{Home: home}, func(s string) { write("answer", s) }, func() string {
		data, _ := os.ReadFile(filepath.Join(home, "requests"))
		return string(data)
	}
}

func TestAnythingButADecisionIsADenial(t *testing.T) {
	for _, reply := range []string{
		``, `garbage`, `{"status":200,"body":{}}`, `{"status":200,"body":{"decision":"none"}}`,
		`{"status":401,"body":{}}`,
	} {
		g, answer, _ := joined(t)
		answer(reply)
		d := g.Authorize(t.Context(), budget.Request{Call: budget.Call{ID: "a"}, Intents: []policy.Intent{{Amount: 1}}})
		if d.Code != policy.LedgerUnavailable || g.Awaits("", "a") {
			t.Errorf("%s: %+v", reply, d)
		}
	}
}

func TestAKeptSettlementGoesFirstAndWithoutItsTime(t *testing.T) {
	g, answer, requests := joined(t)
	if r, err := g.Settle(t.Context(), budget.Settlement{
		Call: budget.Call{ID: "a"}, Outcome: budget.Executed,
	}); !r.Kept || err != nil {
		t.Fatal(r, err)
	}
	answer(`{"status":200,"body":{"decision":"authorized"}}`)
	d := g.Authorize(t.Context(), budget.Request{Call: budget.Call{ID: "b"}})
	kept, _ := inbox.Read[budget.Settlement](g.inbox())
	before, _, _ := strings.Cut(requests(), "/v1/authorize")
	if d.Verdict != budget.Authorized || kept != nil || strings.Count(before, "/v1/settle") != 2 ||
		strings.Contains(before, `"at"`) {
		t.Fatal(d, kept, requests())
	}
}

func TestAServerTooOldToCompareVersionsIsAMismatch(t *testing.T) {
	g, answer, _ := joined(t)
	answer(`{"status":400,"body":{"code":"BAD_REQUEST",` +
		`"error":"\"hook_version\" is not a parameter of this route, which takes none"}}`)
	d := g.Authorize(t.Context(), budget.Request{Call: budget.Call{ID: "a"}, Intents: []policy.Intent{{Amount: 1}}})
	if d.Code != policy.VersionMismatch || !strings.Contains(d.Reason, "upgrade vaduno-server on the team's server") {
		t.Errorf("the decision is %+v", d)
	}
	r, err := g.Settle(t.Context(), budget.Settlement{Call: budget.Call{ID: "b"}, Outcome: budget.Executed})
	if !r.Kept || err != nil {
		t.Errorf("the settlement is not kept: %+v, %v", r, err)
	}
}

func TestATokenNeverTravelsInTheClear(t *testing.T) {
	for address, ok := range map[string]bool{
		"https://team.example:7420": true, "http://localhost:1": true, "http://[::1]:1": true,
		"http://team.example": false, "http://127.0.0.1.example": false, "https://user@team.example": false,
		"team.example": false,
	} {
		if err := CheckURL(address); (err == nil) != ok {
			t.Errorf("%s: %v", address, err)
		}
	}
}
