package suggest

import (
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/resolve"
)

func shellCall(line string) resolve.Call { return resolve.Call{Kind: resolve.KindShell, Line: line} }

func mcpCall(tool, input string) resolve.Call {
	return resolve.Call{Tool: "mcp__" + tool, Input: []byte(input)}
}

func find(t *testing.T, existing string, calls ...resolve.Call) *Finder {
	t.Helper()
	f, err := New(parse(t, existing))
	if err != nil {
		t.Fatal(err)
	}
	for _, call := range calls {
		f.Add(call)
	}
	return f
}

func parse(t *testing.T, source string) *resolve.Rules {
	t.Helper()
	rules, err := resolve.Parse("rules.toml", []byte(source))
	if err != nil {
		t.Fatalf("%v in\n%s", err, source)
	}
	return rules
}

func TestADraftPricesTheCallThatItCameFrom(t *testing.T) {
	for want, call := range map[string]resolve.Call{
		"12.50 EUR to hunter2": mcpCall("shop__pay_invoice",
			`{"amount_cents":1250,"currency":"EUR","payee":"hunter2"}`),
		"6.00 USD to ": mcpCall("shop__place_order",
			`{"order":{"unit_price":2,"qty":3,"note":"hunter2"}}`),
		"5.00 USD to hunter2":          shellCall("cd /tmp && sudo bank transfer --amount 5 --to=hunter2"),
		"7.00 USD to api.shop.example": shellCall("curl https://api.shop.example/v1/Hunter2/payments -d amount=7"),
	} {
		drafts := find(t, "", call).Drafts()
		if len(drafts) != 1 {
			t.Errorf("%s: got %+v", want, drafts)
			continue
		}
		rule := drafts[0].Rule
		if strings.Contains(strings.ToLower(rule), "hunter2") {
			t.Errorf("the draft holds a value:\n%s", rule)
		}
		intents, err := parse(t, rule).Resolve(call)
		if err != nil || len(intents) != 1 {
			t.Fatalf("got %+v (%v) from\n%s", intents, err, rule)
		}
		if in := intents[0].Priced("USD"); in.Amount.In(in.Currency)+" to "+in.Merchant != want {
			t.Errorf("got %+v, want %s from\n%s", in, want, rule)
		}
		if again := find(t, rule, call).Drafts(); again != nil {
			t.Errorf("a call that has a rule got the draft %+v", again)
		}
	}
}

func TestEverydayCallsGetNoDraft(t *testing.T) {
	f := find(t, "", mcpCall("shop__list_refunds", `{"limit":3}`), resolve.Call{Tool: "pay", Kind: resolve.KindWrite},
		shellCall("git checkout pay; grep pay notes; curl https://api.shop.example/v1/payments"),
		shellCall("'unclosed"))
	if drafts := f.Drafts(); drafts != nil || f.Calls != 4 {
		t.Errorf("%d calls gave %+v", f.Calls, drafts)
	}
}

func TestDraftsAreCountedOrderedAndNamedApart(t *testing.T) {
	pay := func(server, id string) resolve.Call {
		call := mcpCall(server+"__pay", `{"amount":1}`)
		call.ID = id
		return call
	}
	f := find(t, "rule = [{ name = 'a-pay', tool = 'other' }]", pay("a", "1"), pay("a", "1"), pay("b", "2"),
		pay("b", "3"))
	var names []string
	var counts []int
	for _, d := range f.Drafts() {
		names, counts = append(names, d.Name), append(counts, d.Calls)
	}
	if !slices.Equal(names, []string{"b-pay", "a-pay-2"}) || !slices.Equal(counts, []int{2, 1}) || f.Calls != 3 {
		t.Errorf("got %q, used %v times in %d calls", names, counts, f.Calls)
	}
}

func TestNamesCannotInjectTOML(t *testing.T) {
	call := mcpCall("a\"\nfree = true\n#__pay", `{"amount":1,"x}\"\namount":2}`)
	drafts := find(t, "", call).Drafts()
	if len(drafts) != 1 {
		t.Fatalf("got %+v", drafts)
	}
	if intents, err := parse(t, drafts[0].Rule).Resolve(call); err != nil || len(intents) != 1 ||
		intents[0].Amount.String() != "1.00" {
		t.Errorf("got %+v (%v) from\n%s", intents, err, drafts[0].Rule)
	}
}
