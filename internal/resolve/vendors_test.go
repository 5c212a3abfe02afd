package resolve

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/resolve/packs"
)

func vendors() []string {
	return strings.Fields("stripe link paypal square coinbase bitroad vercel porkbun aws runpod twilio foundry")
}

func withPacks(t *testing.T, names []string, more string) *Rules {
	t.Helper()
	return parse(t, `packs = ["`+strings.Join(names, `", "`)+"\"]\n"+more)
}

// No answer depends on the server's name, on the other packs, or on their order.
func TestVendorsTogether(t *testing.T) {
	backward := vendors()
	slices.Reverse(backward)
	server := regexp.MustCompile(`tool = "mcp__[a-z]+__`)
	for _, order := range [][]string{vendors(), backward} {
		rules := withPacks(t, slices.Concat(order, []string{"tripwire", "paid-scripts"}), "")
		for _, name := range order {
			source, _ := packs.Source(name)
			for _, renamed := range []string{
				"$0", `tool = "mcp__plugin_team_tools__`, `tool = "mcp__7f3a1c9e-52b4-4d0a-9c11-0e6d8b2f4a77__`,
			} {
				runExamples(t, name, server.ReplaceAll(source, []byte(renamed)), rules)
			}
		}
	}
}

func TestSharedToolNames(t *testing.T) {
	const stripe, paypal = `{"payment_intent":"pi_1","amount":900}`, `{"capture_id":"c1","amount":{"currency_code":"USD","value":"900"}}`
	for _, c := range []struct{ packs, tool, input, want string }{
		{"stripe", "mcp__x__create_refund", paypal, "none"},
		{"paypal", "mcp__x__create_refund", stripe, "none"},
		{"stripe paypal", "mcp__stripe_and_paypal__create_refund", paypal, "900.00 USD to paypal.com"},
		{"paypal stripe", "mcp__stripe_and_paypal__create_refund", stripe, "9.00 USD to stripe.com"},
		{"stripe paypal", "mcp__stripe__create_refund", `{"amount":900}`, "9.00 USD to stripe.com"},
		{"paypal stripe", "mcp__x__create_refund", `{"capture_id":"c1","payment_intent":"pi_1","amount":900}`,
			"deny INTENT_RESOLVE_FAILED"},
		{"paypal", "mcp__erp__create_order", `{"customer":"Ada","items":[{"sku":"a","quantity":2}]}`, "none"},
		{"paypal", "mcp__erp__create_order", `{"currencyCode":"USD","items":"a, b"}`, "none"},
		{"square", "mcp__http__make_api_request", `{"service":"billing","method":"create"}`, "none"},
		{"vercel", "mcp__shop__buy_credits", `{"order":"1","cents":500}`, "none"},
		{"runpod", "mcp__k8s__create-pod", `{"namespace":"dev","imageName":"nginx"}`, "none"},
	} {
		intents, err := withPacks(t, strings.Fields(c.packs), "").Resolve(Call{Tool: c.tool, Input: []byte(c.input)})
		if got := answer(intents); err != nil || got != c.want {
			t.Errorf("%s: %s %s: got %s (%v), want %s", c.packs, c.tool, c.input, got, err, c.want)
		}
	}
}

func TestVendorsLeaveEverydayLinesAlone(t *testing.T) {
	lines, err := os.ReadFile("../shell/testdata/everyday.txt")
	if err != nil {
		t.Fatal(err)
	}
	rules := withPacks(t, vendors(), "")
	for line := range strings.Lines(string(lines)) {
		if intents, err := rules.Resolve(bash(line)); err != nil || intents != nil {
			t.Errorf("%s: %s (%v)", line, answer(intents), err)
		}
	}
}

// A guess never passes unseen, and never trips the starter's cap for one payment.
func TestVendorEstimatesAskAndAreModest(t *testing.T) {
	for _, name := range vendors() {
		source, _ := packs.Source(name)
		file, _, err := rules.ParseFile(name, source)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range file.Rules {
			if estimate, _ := policy.ParseAmount(r.Estimate); r.Reserves() && r.Unpriced == "" &&
				(r.OnUnknown != "ask" || estimate == 0 || estimate > 50*policy.Unit) {
				t.Errorf("%s: on_unknown = %q, estimate = %q", r.Name, r.OnUnknown, r.Estimate)
			}
		}
	}
}

func TestRefundWithNoAmountSaysWhatToDo(t *testing.T) {
	rules := withPacks(t, vendors(), "")
	for _, call := range []Call{
		bash("stripe refunds create --charge ch_1"), bash("stripe post /v1/refunds -d charge=ch_1"),
		bash("curl api.stripe.com/v1/refunds -d charge=ch_1"),
		{Tool: "mcp__x__create_refund", Input: []byte(`{"payment_intent":"pi_1"}`)},
		{Tool: "mcp__x__create_refund", Input: []byte(`{"capture_id":"c1"}`)},
		{Tool: "mcp__x__stripe_api_write", Input: []byte(`{"stripe_api_operation_id":"PostRefunds"}`)},
		{Tool: "mcp__x__make_api_request", Input: []byte(`{"service":"refunds","method":"payment"}`)},
	} {
		if intents, err := rules.Resolve(call); err != nil || len(intents) != 1 ||
			!strings.Contains(intents[0].DenyReason, "State the amount") {
			t.Errorf("%s: %+v, %v", call.Input, intents, err)
		}
	}
}

func TestManualsPriceTables(t *testing.T) {
	page, err := os.ReadFile("../../docs/rules.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "### Stop a question")
	config := ""
	for _, block := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(section, -1) {
		config += block[1]
	}
	rules := withPacks(t, append(vendors(), "fly"), config)
	pod := func(input string) Call { return Call{Tool: "mcp__x__create-pod", Input: []byte(input)} }
	for _, c := range []struct {
		call Call
		want string
	}{
		{Call{Tool: "mcp__x__TwilioApiV2010--CreateMessage"}, "unknown estimate 0.02 USD to twilio.com"},
		{Call{Tool: "mcp__x__TwilioApiV2010--CreateCall"}, "ask unknown estimate 0.50 USD to twilio.com"},
		{bash("aws ec2 run-instances --instance-type t3.micro"), "0.24 USD to aws.amazon.com"},
		{bash("aws ec2 run-instances --instance-type m5.large --count 2:10"), "24.00 USD to aws.amazon.com"},
		{bash("aws ec2 run-instances --instance-type p5.48xlarge"), "ask unknown estimate 25.00 USD to aws.amazon.com"},
		{bash("aws ec2 run-instances --instance-type t3.micro --dry-run"), "none"},
		{bash("aws ec2 run-instances --instance-type t3.micro --max-count 50 --min-count 1"),
			"12.00 USD to aws.amazon.com"},
		{bash("aws ec2 run-instances --instance-type t3.micro --cli-input-json file://a.json"),
			"ask unknown estimate 25.00 USD to aws.amazon.com"},
		{pod(`{"gpuTypeIds":["NVIDIA A40","NVIDIA H100 PCIe"],"gpuCount":2}`), "48.00 USD to runpod.io"},
		{pod(`{"gpuTypeIds":["NVIDIA A40","NVIDIA B200"]}`), "ask unknown estimate 40.00 USD to runpod.io"},
	} {
		intents, err := rules.Resolve(c.call)
		if got := answer(intents); err != nil || got != c.want {
			t.Errorf("%s %s: got %s (%v), want %s", c.call.Tool, c.call.Input, got, err, c.want)
		}
	}
}
