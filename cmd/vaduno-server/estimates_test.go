//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const (
	estimatesConfig = `policy = { currency = "USD", limits = [{ amount = 20, per = "24h" }] }
workspaces = { lab = {}, ops = {} }
agents = { ann = { workspace = "lab" }, cy = { workspace = "ops" } }
`
	newModelPrice = "prices.acme-next = { input = \"1.00\", output = \"4.00\" }\n"

	exactLine = `{"merchant":"ai.example","model":"gpt-4o","amount":"1","tokens":{"input":400000,"cached":7}}`
	// unpricedLine costs 1.40 once its model has a price.
	unpricedLine = `{"merchant":"ai.example","model":"acme-next","unknown":true,"estimate":"15",
		"tokens":{"input":1000000,"output":100000,"provider":"openai","prompt":1000000}}`
	cutLine = `{"merchant":"ai.example","model":"gpt-4o","unknown":true,"estimate":"0.25",
		"tokens":{"input":100000,"guessed":true,"provider":"openai","prompt":100000}}`
	lostLine = `{"merchant":"ai.example","unknown":true,"estimate":"0.75"}`
)

// leaseOf gives the request that opens a lease, and the settlement that reports its lines.
func leaseOf(id, agent, outcome string, lines ...string) (request, settlement string) {
	call := fmt.Sprintf(`{"tool_use_id":%q,"tool":"meter","agent":%q,`, id, agent)
	return call + `"intents":[{"amount":"0.01","merchant":"ai.example"}],"slice":{"amount":"0.5","calls":5}}`,
		call + fmt.Sprintf(`"lease":true,"outcome":%q,"intents":[%s]}`, outcome, strings.Join(lines, ","))
}

// correctEstimates fills a ledger through spend, and corrects it with commands that run gives the output of.
func correctEstimates(t *testing.T, spend func(string, string), addPrice func(), run func(...string) string) {
	spend(leaseOf("lost", "ann", "executed", lostLine))
	spend(leaseOf("mixed", "ann", "executed", exactLine, unpricedLine, cutLine))
	spend(leaseOf("running", "ann", "running", cutLine))
	wantText(t, run("status", "--json"), `"spent":"17.25","held":"0.00","remaining":"2.75"`, `"estimated":"16.25"`)
	wantText(t, run("status"), "17.25 spent (16.25 of it estimated)", "settle --estimates")
	wantText(t, run("report", "--by", "model", "--json"),
		`"estimated":"15.00","input_tokens":1000000,"cached_tokens":0,"output_tokens":100000`,
		`"estimated":"0.50","input_tokens":600000,"cached_tokens":7,"output_tokens":0`)
	wantText(t, run("report"), "ESTIMATED", "16.25 USD", "TOKENS IN", "1600000", "settle --estimates")
	wantText(t, run("entries", "--estimates"), "not reported 0.75 (estimate)", "acme-next 15.00 (1 request, estimate)")

	wantText(
		t,
		run("settle", "--estimates"),
		"corrected: 0 of 3",
		"a price is not known",
		"[prices]",
		"the provider did not report its tokens",
		"it has no tokens to price",
		"--amount N",
		"now total 17.25 USD: 1.00 exact already, 0.00 made exact now, and 16.25 estimated",
		"take the exact payments off",
	)
	addPrice()
	wantText(t, run("settle", "--estimates", "--json"), `"chosen":3,"corrected":1`,
		`"model":"acme-next","currency":"USD","count":1,"from":"15.00","to":"1.40"}`)
	wantText(t, run("status", "--json"), `"spent":"3.65","held":"0.00","remaining":"16.35"`, `"estimated":"1.25"`)

	wantText(t, run("settle", "--estimates", "--amount", "1", "--model", "none"), "no estimate was chosen",
		"settle ID --amount")
	wantText(t, run("settle", "--estimates", "--amount", "0", "--model", "gpt-4o"), "0.25 USD  0.00 USD  exact")
	wantText(t, run("settle", "--estimates", "--amount", "0.1", "--merchant", "https://AI.example/"), "1 of 1",
		"exact already, 0.10 made exact now")
	wantText(t, run("status", "--json"), `"spent":"2.75","held":"0.00","remaining":"17.25"`, `"estimated":"0.25"`)
	wantText(t, run("settle", "--estimates"), "There are no estimates to correct.")
	wantText(t, run("log"), "entry.corrected", "it was estimated at 16.25 USD; by ")
}

func TestEstimatesAreShownAndCorrected(t *testing.T) {
	t.Parallel()
	h := newHome(t, estimatesConfig)
	h.run("vaduno-hook", "init", "--no-register")
	g := budget.Open(h.dir, budget.Options{Policies: must(config.Load(h.dir)).Policies})
	spend := func(request, settlement string) {
		var req budget.Request
		var s budget.Settlement
		must(0, wire.Decode([]byte(request), &req))
		must(0, wire.Decode([]byte(settlement), &s))
		wantText(t, string(g.Authorize(t.Context(), req).Verdict), "authorized")
		must(g.Settle(t.Context(), s))
	}
	correctEstimates(t, spend, func() { h.configure(newModelPrice + estimatesConfig) }, func(args ...string) string {
		out, _ := h.command("vaduno-hook", args...).CombinedOutput()
		return string(out)
	})
	h.pay("all-that-is-left", "17.25", "")
	h.pay("more", "0.01", "BUDGET_EXCEEDED")
	h.run("vaduno-hook", "verify")

	h.refused("an ID or --estimates", "vaduno-hook", "settle", "--estimates", "pay_1")
	h.refused("--model goes only with --estimates", "vaduno-hook", "settle", "--model", "gpt-4o", "pay_1")
	h.refused("--amount", "vaduno-hook", "settle", "--estimates", "--amount", "-1")
}

func TestAnAdminCorrectsOnlyTheEstimatesOfItsWorkspace(t *testing.T) {
	tt := newTeam(t, estimatesConfig)
	s := tt.start()
	owner := tt.token("--role", "owner", "--name", "olga")
	admin := tt.token("--role", "admin", "--workspace", "lab", "--name", "lena")
	spendAs := func(token string) func(request, settlement string) {
		return func(request, settlement string) {
			s.want(token, "/v1/authorize", request, `"authorized"`)
			s.want(token, "/v1/settle", settlement, "200 ")
		}
	}
	ann, member := tt.token("--agent", "ann"), tt.member(s.url, "ann")
	as := func(token string) func(args ...string) string {
		return func(args ...string) string {
			cmd := member.command("vaduno-hook", args...)
			cmd.Env = append(cmd.Env, "VADUNO_TOKEN="+token)
			out, _ := cmd.CombinedOutput()
			return string(out)
		}
	}
	correctEstimates(t, spendAs(ann), func() { member.configure(newModelPrice) }, as(admin))

	spendAs(tt.token("--agent", "cy"))(leaseOf("other", "cy", "executed", lostLine))
	wantText(t, as(admin)("status", "--json"), `"spent":"2.75","held":"0.00","remaining":"16.50"`, `"estimated":"0.25"`)
	wantText(t, as(admin)("settle", "--estimates", "--amount", "0"), "There are no estimates to correct.")
	wantText(t, as(ann)("settle", "--estimates", "--amount", "0"), "403")
	entry := find(s.want(owner, "/v1/entries?estimated=true", "", `"other"`), `pay_\d+`)
	correction := fmt.Sprintf(`{"corrections":[{"entry":%q,"line":0,"from":"0.75","to":"0.5"}]}`, entry)
	s.want(admin, "/v1/corrections", correction, "404 ")
	s.want(owner, "/v1/corrections", strings.Replace(correction, `"line":0`, `"line":1`, 1),
		"no longer has an estimate")
	s.want(owner, "/v1/corrections", correction, `200 {"corrected":1}`)
	s.want(owner, "/v1/corrections", correction, "no longer has an estimate")
	wantText(t, as(owner)("status", "--json"), `"spent":"3.25","held":"0.00","remaining":"16.75"`, `"estimated":"0.25"`)
	tt.run("vaduno-server", "verify", "--postgres", tt.database)
}
