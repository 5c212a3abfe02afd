//go:build linux && !race

package admission

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/testkit/loopback"
	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func TestMain(m *testing.M) { loopback.Main(m) }

const (
	chatURL      = "https://api.openai.com/v1/chat/completions"
	responsesURL = "https://api.openai.com/v1/responses"
	messagesURL  = "https://api.anthropic.com/v1/messages"
	geminiURL    = "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:"
	hi           = `"messages":[{"role":"user","content":"hi"}]`
	overBudget   = "vaduno: BUDGET_EXCEEDED"
)

// home has the starter config: 100 USD a day, 50 for one payment, and a question above 20.
type home struct{ *metered.Home }

func newHome(t *testing.T) home {
	t.Parallel()
	return home{metered.New(t, strings.Replace(string(config.Starter("USD")), "version = 1\n", "", 1))}
}

func (h home) amount(figure string) policy.Amount {
	h.T.Helper()
	amount, err := policy.ParseAmount(figure)
	h.Must(err)
	return amount
}

// books is what the day's limit counts, and how many requests wait for a person.
type books struct {
	spent, estimated, held policy.Amount
	approvals              int
}

func (b books) String() string {
	return fmt.Sprintf("%s spent, %s of it estimated, %s held, and %d approvals",
		b.spent, b.estimated, b.held, b.approvals)
}

func (h home) books() books {
	h.T.Helper()
	var status budget.Status
	h.Must(wire.Decode([]byte(h.Run("status", "--json")), &status))
	day := status.Limits[0]
	return books{h.amount(day.Spent), h.amount(day.Estimated), h.amount(day.Held), len(status.Approvals)}
}

// wantExact checks that the ledger has the providers' bill, and nothing else. Each lease may round up by a millionth.
func (h home) wantExact() {
	h.T.Helper()
	got, bill := h.books(), h.Billed()
	if got.spent < bill || got.spent > bill+policy.Amount(h.Total().Requests) || got != (books{spent: got.spent}) {
		h.T.Errorf("the bill is %s, and the ledger has %s", bill, got)
	}
}

// want checks that a text starts with the first part, and holds the others.
func (h home) want(got, start string, parts ...string) {
	h.T.Helper()
	ok := strings.HasPrefix(got, start)
	for _, part := range parts {
		ok = ok && strings.Contains(got, part)
	}
	if !ok {
		h.T.Errorf("want %q with %q, got: %.1000s", start, parts, got)
	}
}

// spend has a run of its own spend an amount, on one answer that is far longer than its request allowed.
func (h home) spend(amount policy.Amount) {
	h.T.Helper()
	h.Hook(func(c *providers.Call) { c.Input, c.Output = 0, int64(amount)/10 })
	defer h.Hook(nil)
	j := h.Start()
	h.want(j.Send(chatURL, `{"model":"gpt-4o","max_tokens":1,`+hi+`}`), "200 ")
	j.End()
}

// atOnce runs n copies of a function, and waits for them all.
func atOnce(n int, f func(i int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { f(i) })
	}
	all.Wait()
}
