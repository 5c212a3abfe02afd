//go:build !race

package sdks

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/hosttest"
	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

func TestARunawayScriptStopsAtItsBudget(t *testing.T) {
	const threads, budget = 16, 1_000_000
	u := newUser(t)
	out, log := u.exec(append([]string{u.hook, "run", "--budget", "1", "--"}, u.script("python", "runaway")...)...)
	var script struct {
		Sent     int64
		Refusals []string
	}
	check(json.Unmarshal([]byte(out), &script))
	if len(script.Refusals) != threads {
		t.Errorf("the script printed %s", out)
	}
	for _, refusal := range script.Refusals {
		if !strings.Contains(refusal, "vaduno: BUDGET_EXCEEDED") {
			t.Errorf("a thread stopped with %s", refusal)
		}
	}
	if spent := u.rig.Total().Micros(); spent < budget*95/100 || spent > budget {
		t.Errorf("the script spent %d of %d\n%s", spent, budget, log)
	}
	t.Logf("the bill is %+v\n%s", u.rig.Total(), log)
	u.wantBill(script.Sent - threads) // Each thread's last request was refused, and the SDK did not send it again.
}

func TestRefundsStopAtTheDailyCap(t *testing.T) {
	for _, runtime := range []string{"python", "node", "node24"} {
		t.Run(runtime, func(t *testing.T) {
			u := newUser(t)
			u.write(".vaduno/vaduno.toml", `version = 1
				packs = ["stripe"]
				[policy]
				currency = "USD"
				limits = [{ amount = "40", per = "24h" }]`)
			if out, _ := u.run(u.script(runtime, "refunds")...); !strings.HasPrefix(out, strings.Repeat("succeeded\n", 3)+"vaduno: BUDGET_EXCEEDED") {
				t.Errorf("the script printed %s", out)
			}
			u.wantBill(3)
		})
	}
}

// Neither a text message nor a fine-tuning job carries its price, so the starter config asks about both.
func TestAnUnpricedRequestGoesOutOnceForEachApproval(t *testing.T) {
	for _, c := range []struct {
		runtimes, client, host string
		billed                 int64
	}{
		{"python node node24", "twilio", "api.twilio.com", 1},
		{"python node", "tuning", "api.openai.com", 0},
	} {
		for runtime := range strings.FieldsSeq(c.runtimes) {
			t.Run(runtime+"/"+c.client, func(t *testing.T) {
				u := newUser(t)
				script := u.script(runtime, c.client)
				refused := func(sent int) (approval string) {
					out, _ := u.run(script...)
					found := regexp.MustCompile(`vaduno: APPROVAL_REQUIRED.* approve (\w+)`).FindStringSubmatch(out)
					if seen := u.rig.Seen(c.host).Requests; found == nil || seen != sent {
						t.Fatalf("the host saw %d requests, want %d, and the script printed %s", seen, sent, out)
					}
					return found[1]
				}
				u.exec(u.hook, "approve", refused(0))
				if out, _ := u.run(script...); out != "queued\n" {
					t.Errorf("the script printed %s", out)
				}
				refused(1)
				u.wantBill(c.billed)
			})
		}
	}
}

// The model calls a tool in every turn, so only the budget ends the session.
func TestTheRealHostIsCountedAndStopped(t *testing.T) {
	const budget = 1_000_000
	u := newUser(t)
	u.env = slices.Concat(hosttest.New(t).Env, u.env)
	u.rig.Hook(func(c *providers.Call) {
		c.Output, c.Tool, c.ToolInput = min(c.Output, 30_000), "Bash", `{"command":"true"}`
	})
	out, log, err := u.try(u.hook, "run", "--budget", "1", "--", os.Getenv("VADUNO_TEST_CLAUDE"), "-p", "Go on.", "--model", "claude-haiku-4-5", "--allowedTools", "Bash")
	if err == nil || !strings.Contains(out, "vaduno: BUDGET_EXCEEDED") || !strings.Contains(log, "refused 1 request") {
		t.Errorf("it ended with %v, and printed\n%s%s", err, out, log)
	}
	bill := u.rig.Total()
	if bill.Requests < 3 || bill.Micros() > budget {
		t.Errorf("the bill is %+v", bill)
	}
	t.Logf("the bill is %+v\n%s%s", bill, out, log)
	u.wantBill(bill.Requests)
}
