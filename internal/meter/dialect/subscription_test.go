package dialect

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	token  = "Bearer sk-ant-oat01-made-up"
	onPlan = "status=allowed"
)

// billWith sends a request with the token. Its answer has headers of a plan, each written as name=value.
func billWith(t *testing.T, p *Pricer, url string, status int, planFields string, headers ...string) Bill {
	res := answer(`{` + inOut + `}`)
	res.StatusCode = status
	for pair := range strings.FieldsSeq(planFields) {
		name, value, _ := strings.Cut(pair, "=")
		res.Header.Set("anthropic-ratelimit-unified-"+name, value)
	}
	bill, _ := deliver(t, send(p, url, ask(haiku, ""), append(headers, "Authorization", token)...), res)
	return bill
}

func isPrepaid(p *Pricer, credential string) bool {
	q := must(quoteWith(p, messages, ask(haiku, ""), "Authorization", credential))
	return q.Prepaid && q.Need().Worst == 0
}

func TestEvidenceOfASubscriptionLastsUntilAnAnswerEndsIt(t *testing.T) {
	for _, c := range []struct {
		status       int
		fields, cost string
		prepaid      bool
	}{
		{http.StatusOK, onPlan + " overage-in-use=false", "0", true},
		{529, "", "0", true},
		{http.StatusOK, "", "0.0015", false},
		{http.StatusOK, onPlan + " overage-in-use=true", "0.0015", false},
		{http.StatusOK, "status=rejected overage-status=allowed", "0.0015", false},
	} {
		dir := filepath.Join(t.TempDir(), "meter")
		p := NewPricer(dir)
		if isPrepaid(p, token) {
			t.Fatal("a token is prepaid by its prefix")
		}
		first := billWith(t, p, messages, http.StatusOK, onPlan)
		if first.Cost != 0 || !first.Prepaid || !isPrepaid(NewPricer(dir), token) ||
			isPrepaid(NewPricer(dir), token+"2") {
			t.Fatalf("the first bill is %+v, or the next meter does not know just this token", first)
		}
		file := string(must(os.ReadFile(filepath.Join(dir, "subscriptions"))))
		if strings.Contains(file, "made-up") {
			t.Errorf("the file holds the token: %s", file)
		}
		bill := billWith(t, p, messages, c.status, c.fields)
		if bill.Cost.String() != c.cost || isPrepaid(p, token) != c.prepaid ||
			isPrepaid(NewPricer(dir), token) != c.prepaid {
			t.Errorf("%d with %q costs %v, and leaves the token prepaid: %v", c.status, c.fields, bill.Cost,
				isPrepaid(p, token))
		}
	}
}

func TestOnlyAnthropicCanVouchForAToken(t *testing.T) {
	p := NewPricer("")
	gateway := billWith(t, p, "https://llm.corp.example/v1/messages", http.StatusOK, onPlan)
	withKey := billWith(t, p, messages, http.StatusOK, onPlan, "X-Api-Key", "key")
	if gateway.Cost == 0 || withKey.Cost == 0 || isPrepaid(p, token) {
		t.Errorf("it costs %v at a gateway, and %v beside a key", gateway.Cost, withKey.Cost)
	}
}
