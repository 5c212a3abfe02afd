package report_test

import (
	"encoding/csv"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

var now = time.Date(2030, 6, 1, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// guardWith gives a guard on a real ledger, with a stopped clock and the given keys under [policy].
func guardWith(t *testing.T, keys string) *budget.Guard {
	home := t.TempDir()
	must(0, budget.Create(home, false))
	c := must(config.Parse("test", []byte("version = 1\n[policy]\ncurrency = 'USD'\n"+keys)))
	return budget.Open(home, budget.Options{Policies: c.Policies, Now: func() time.Time { return now }})
}

func usd(amount, merchant string) policy.Intent {
	return policy.Intent{Amount: must(policy.ParseAmount(amount)), Currency: "USD", Merchant: merchant}
}

func pay(t *testing.T, g *budget.Guard, id string, intents ...policy.Intent) budget.Decision {
	return g.Authorize(t.Context(), budget.Request{Call: budget.Call{ID: id}, Intents: intents})
}

func wantText(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func TestEveryViewOfAStatusAgreesWithTheGuard(t *testing.T) {
	const limit = "limits = [{ amount = 24, per = '24h' }]\n"
	for _, c := range []struct {
		keys               string
		code               policy.Code
		line, status, told string
	}{
		{"", "", "on", "No limits are set", "your tools make. If"},
		{limit, "", "18.00 of 24.00 USD left (24h), 6.00 held", "▒▒▒▒▒▒" + strings.Repeat("░", 18) +
			"  0.00 spent, 6.00 held, 18.00 remaining; some returns in", "18.00 USD left of"},
		{"limits = [{ amount = 24, per = '24h' }, { calls = 1, per = '1m' }]", "", "0 of 1 calls left (1m), 1 held",
			"0 remaining", ": 0 calls left of"},
		{"limits = [{ amount = 1, per = 'total', from = 2031-01-01 }, { amount = 7, per = '1h', each = 'merchant' }]",
			"", "1.00 of 7.00 USD left (1h, shop), 6.00 held", "does not apply now", "for each merchant (shop)"},
		{limit + "valid_until = 2030-06-01T12:00:00Z", policy.PolicyExpired, "blocked",
			"All spending is denied: POLICY_EXPIRED", "denies them all"},
		{"valid_from = 2030-06-01T12:00:01Z", policy.PolicyNotYetValid, "blocked", "POLICY_NOT_YET_VALID",
			"denies them all"},
		{"valid_from = 2030-06-01T12:00:00Z\nper_transaction = 7", "", "on", "at most 7.00 USD a payment",
			"at most 7.00 USD a payment"},
	} {
		g := guardWith(t, c.keys)
		d := pay(t, g, "a", usd("6", "shop"))
		s := must(g.Status(t.Context(), budget.StatusQuery{}))
		var out strings.Builder
		report.Status(&out, s)
		context, message := report.Briefing(s, nil)
		wantText(t, out.String(), c.status)
		wantText(t, context, c.told)
		wantText(t, message, string(c.code))
		line := report.StatusLine(s, nil)
		if line != c.line || d.Code != c.code || (message == "") != (c.code == "") || report.Fault(s) != nil {
			t.Errorf("%s: the line is %q, the decision %q and the message %q", c.keys, line, d.Code, message)
		}
	}
}

func TestAFaultIsNeverShownAsABudget(t *testing.T) {
	var s budget.Status
	s.Block(policy.ConfigInvalid, "a typo")
	var out strings.Builder
	report.Status(&out, s)
	_, message := report.Briefing(s, nil)
	wantText(t, message, "denied: CONFIG_INVALID: a typo. 'vaduno-hook doctor'")
	wantText(t, report.Fault(s).Error(), "denied: CONFIG_INVALID: a typo")
	if strings.Contains(out.String(), "No limits") || report.StatusLine(s, nil) != "blocked" {
		t.Errorf("%+v is shown as %s", s, &out)
	}
	_, message = report.Briefing(budget.Status{}, fault.Hint(errors.New("no\x1b ledger"), "run init"))
	wantText(t, message, `no\x1b ledger`, "run init")
	_, message = report.Briefing(budget.Status{}, fault.ErrLate)
	if message != "" || report.StatusLine(budget.Status{}, fault.ErrLate) != "busy" {
		t.Errorf("a busy ledger is reported as %q", message)
	}
}

func TestPaymentsInATableASheetAndTheJournal(t *testing.T) {
	g := guardWith(t, "per_transaction = 10")
	var decisions, table, sheet, journal strings.Builder
	report.Decision(&decisions, pay(t, g, "=id", usd("1.5", "a.example"), usd("2", "b.example")), "> ")
	report.Decision(&decisions, pay(t, g, "big", usd("11", "")), "")
	wantText(t, decisions.String(), "> authorized: within every limit\n>   1.50 USD to a.example\n"+
		">   2.00 USD to b.example\n", "deny: PER_TXN_LIMIT_EXCEEDED: ")

	must(0, report.Entries(&table, g.Search(t.Context(), budget.Query{})))
	wantText(t, table.String(), "ID ", "held",
		"1.50 USD to a.example; 2.00 USD to b.example; it is outside every limit now\n")

	must(0, report.EntriesCSV(&sheet, g.Search(t.Context(), budget.Query{})))
	rows := must(csv.NewReader(strings.NewReader(sheet.String())).ReadAll())
	if len(rows) != 3 || rows[1][3] != "1.50" || rows[2][7] != "b.example" || rows[2][12] != "'=id" {
		t.Errorf("the sheet is %q", rows)
	}

	for event, err := range g.Events(t.Context(), 0) {
		journal.WriteString(report.Event(must(event, err)) + "\n")
	}
	wantText(t, journal.String(), "policy (at most 10.00 USD a payment)\n", "PER_TXN_LIMIT_EXCEEDED 11.00 USD")
}

func TestAGrantInEachForm(t *testing.T) {
	p := must(config.ParsePolicy("test", []byte(`currency = "JPY"
per_transaction = 500
valid_until = 2031-01-01T00:00:00Z
limits = [{ amount = 2000, per = "month" }, { calls = 3, per = "1h" }]
merchants = { allow = ["a.example"] }`)))
	g := budget.Grant{ID: "grant_1", Account: policy.Root, Name: "trip", State: "active", Policy: p}
	again := must(config.ParsePolicy("shown", []byte(must(report.TOML(g, now)))))
	if !reflect.DeepEqual(again, p) {
		t.Errorf("its TOML reads back as %+v", again)
	}
	wantText(t, report.Disclosure(g, now), "Nothing may be spent from 2031-01-01",
		"Only these merchants are allowed: a.example.")
	wantText(t, string(must(wire.Encode(must(report.StripeIssuing(g, now))))),
		`{"amount":500,"interval":"per_authorization"},{"amount":2000,"interval":"monthly"}]`, "merchants: Only these",
		"valid_until: ")
	wantText(t, string(must(wire.Encode(must(report.StripeSPT(g, now))))), `"max_amount":500,"expires_at":1924992000`)
	_, err := report.StripeIssuing(g, p.ValidUntil)
	if err == nil {
		t.Error("an expired grant became a card's controls")
	}
}
