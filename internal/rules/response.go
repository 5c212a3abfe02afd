package rules

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
)

// responseKeys are the templates that may read the response. Each is named by its path in the rule's table.
const responseKeys = "quote.id quote.amount quote.amount_minor quote.currency quote.expires " +
	"charged.amount charged.amount_minor charged.currency reference"

// MCPPrefix starts the name of every MCP tool.
const MCPPrefix = "mcp__"

// KeepsQuote reports whether the rule's tool answers with a quote.
func (r *Rule) KeepsQuote() bool { return r.Has("quote.amount") || r.Has("quote.amount_minor") }

// PaysQuote reports whether the rule takes its price from a quote.
func (r *Rule) PaysQuote() bool { return r.Has("quote.id") && !r.KeepsQuote() }

// ReadsCharge reports whether the rule finds the real charge in the response.
func (r *Rule) ReadsCharge() bool { return r.Has("charged.amount") || r.Has("charged.amount_minor") }

// OnlyKeepsQuote reports whether keeping a quote is the rule's only effect, so that it does nothing before its tool
// runs.
func (r *Rule) OnlyKeepsQuote() bool {
	for key := range r.Values {
		if !strings.HasPrefix(key, "quote.") {
			return false
		}
	}
	return r.KeepsQuote() && !r.Prices() && r.Ask == "" && r.Deny == ""
}

// templateTable reads a table of templates. A single template is shorthand for a table whose one key is short.
func (r *Rule) templateTable(n *node, short string) {
	if !n.IsTable() {
		r.Values[n.Key()+"."+short] = filled(n)
		return
	}
	fields := tomldoc.Fields{}
	for key := range strings.FieldsSeq(responseKeys) {
		inner, ok := strings.CutPrefix(key, n.Key()+".")
		if ok {
			fields[inner] = func(n *node) { r.Values[key] = filled(n) }
		}
	}
	n.Read(fields)
}

func (r *Rule) checkResponseKeys(n *node) {
	refuse := refuser(n)
	onMCP := slices.Equal(r.Kinds, []string{"mcp"}) ||
		r.Tools != nil && !slices.ContainsFunc(r.Tools, func(glob string) bool {
			return !strings.HasPrefix(glob, "mcp_") && !strings.HasPrefix(glob, "mcp*") && !strings.HasPrefix(glob, "*")
		})
	const onlyMCP = `goes only with an MCP tool, as in tool = "mcp__*__pay", because an agent can make a shell print anything`
	refuse(!onMCP || r.Shell != "", "quote", onlyMCP)
	refuse(r.TrustCharged && (!onMCP || r.Shell != ""), "trust_charged", onlyMCP)
	refuse(r.TrustCharged && n.Get("charged") == nil, "trust_charged",
		`has no effect without charged: add charged = "${response.amount}"`)

	refuse(!r.Has("quote.id"), "quote", `needs the quote's id: add id = "${response.id}"`)
	refuse(r.PaysQuote() && (r.Has("quote.currency") || r.Has("quote.expires")), "quote",
		"needs amount or amount_minor to keep a quote; to pay one, give the id alone")
	refuse(r.PaysQuote() && (r.Has("amount") || r.Has("amount_minor")), "quote",
		"a rule takes its price from a quote or from an amount, not both")
	refuse(!r.ReadsCharge(), "charged", "needs amount or amount_minor")
	refuse(!r.Prices(), "charged",
		"has no effect on a rule that holds no money: add amount, amount_minor or on_unknown")
	for _, table := range []string{"quote", "charged"} {
		refuse(r.Has(table+".amount") && r.Has(table+".amount_minor"), table, "has amount or amount_minor, not both")
	}
	refuse(r.PaysQuote() && n.Get("charged") != nil && !n.Get("charged").IsTable(), "charged",
		`needs a unit, as the rule has no amount of its own: write { amount = "…" } or { amount_minor = "…" }`)
}
