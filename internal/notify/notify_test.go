package notify

import (
	"os"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/config"
)

func TestWhatADecisionTells(t *testing.T) {
	intents := []policy.Intent{{Amount: 25 * policy.Unit, Currency: "USD", Merchant: "shop.example"}}
	queued := guard.Decision{Verdict: guard.Deny, Code: policy.ApprovalRequired, Approval: "apr_1", Queued: true, Intents: intents, Accounts: []string{"policy", "agent:ann"}}
	for name, c := range map[string]struct {
		guard.Decision
		want string
	}{
		"allowed":             {guard.Decision{Verdict: guard.Authorized, Approval: "apr_1"}, ""},
		"asked at the prompt": {guard.Decision{Verdict: guard.Ask}, ""},
		"repeated":            {guard.Decision{Verdict: guard.Deny, Code: policy.ApprovalRequired, Approval: "apr_1"}, ""},
		"a lease that waits":  {guard.Decision{Verdict: guard.Deny, Wait: true}, ""},
		"near a cap":          {guard.Decision{Verdict: guard.Authorized, Warnings: []string{"vaduno: 80%."}}, "warning Warning: 80%."},
		"undecided":           {guard.Denied(policy.LedgerUnavailable, "busy"), "denial Denied a call. LEDGER_UNAVAILABLE: busy."},
		"queued":              {queued, "approval Approval needed for 25.00 USD to shop.example (agent:ann). To allow it once: vaduno-hook approve apr_1"},
	} {
		got := ""
		for _, n := range OfDecision(c.Decision) {
			got += n.Kind + " " + n.Message
		}
		if got != c.want {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestWithoutTheServerANoticeIsLoggedAndNotKept(t *testing.T) {
	o, to := Outbox(t.TempDir()), config.Notify{URLs: []string{"ntfy://s3cr3t"}, On: []string{config.OnFrozen}}
	o.Post(to, OfWarnings("unwanted"))
	if _, err := os.Stat(o.path("")); err == nil {
		t.Error("an unwanted notice was posted")
	}
	o.Post(to, []Notice{OfFreeze("")})
	log, _ := os.ReadFile(o.path("log"))
	if letters, err := o.Take(); err != nil || len(letters) > 0 || !strings.Contains(string(log), "notices need vaduno-server") {
		t.Errorf("%v, %v, and the log has %s", letters, err, log)
	}
}
