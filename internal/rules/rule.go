// Package rules reads and validates rules, and compiles them into a [Set] that is cheap to open.
package rules

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/rules/exact"
	"github.com/vaduno/vaduno-hook/internal/rules/script"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Rule is one valid [[rule]] table. Its expressions are kept as text and compiled when the rule matches.
type Rule struct {
	Name string
	// Pack is empty for the owner's rules.
	Pack string `json:",omitzero"`

	Tools    []string            `json:",omitzero"`
	Kinds    []string            `json:",omitzero"`
	Shell    string              `json:",omitzero"`
	Commands []string            `json:",omitzero"`
	HTTP     []string            `json:",omitzero"`
	Flags    map[string][]string `json:",omitzero"`
	Switches map[string][]string `json:",omitzero"`
	Fields   []string            `json:",omitzero"`
	Help     []string            `json:",omitzero"`
	Verbs    []string            `json:",omitzero"`
	Except   []string            `json:",omitzero"`
	FreeWith []string            `json:",omitzero"`
	Words    []string            `json:",omitzero"`
	Numbers  []string            `json:",omitzero"`
	APIs     []script.API        `json:",omitzero"`
	When     string              `json:",omitzero"`
	// Valued holds the entries of [takes_value] that apply to the rule's commands.
	Valued map[string][]string `json:",omitzero"`

	// Values holds the templates by their keys.
	Values    map[string]string `json:",omitzero"`
	OnUnknown string            `json:",omitzero"`
	Estimate  string            `json:",omitzero"`
	Unpriced  string            `json:",omitzero"`
	Ask       string            `json:",omitzero"`
	Deny      string            `json:",omitzero"`
	Free      bool              `json:",omitzero"`
	Fallback  bool              `json:",omitzero"`
	// Unmetered keeps the meter from opening the hosts of an http rule.
	Unmetered bool `json:",omitzero"`
	// Cloud names the prices of a rule that starts machines, and Hours is how long they are assumed to run.
	Cloud string `json:",omitzero"`
	Hours string `json:",omitzero"`

	TrustCharged bool  `json:",omitzero"`
	AskRepeats   bool  `json:",omitzero"`
	Once         *Once `json:",omitzero"`
}

const templateKeys = "amount amount_minor currency merchant category rail key operation service claim restricted " +
	"seller seller_action product"

const isEmpty = "is empty: give it a value, or remove it"

// kinds are the values of resolve.Kind.
var kinds = []string{"shell", "write", "read", "mcp", "custom", "other"}

// OnCall reports whether the rule picks calls by their tool or kind.
func (r *Rule) OnCall() bool { return r.Tools != nil || r.Kinds != nil }

// Has reports whether the rule gives a template for the key.
func (r *Rule) Has(key string) bool { return r.Values[key] != "" }

// Prices reports whether the rule says that money moves.
func (r *Rule) Prices() bool {
	return r.Has("amount") || r.Has("amount_minor") || r.PaysQuote() || r.Cloud != "" || r.OnUnknown != "" ||
		r.Estimate != ""
}

// Reserves reports whether an unknown amount gets an estimate rather than a denial.
func (r *Rule) Reserves() bool { return r.OnUnknown == "ask" || r.OnUnknown == "estimate" }

// Classifies reports whether the rule comes from a pack and only names an operation. Such rules describe ordinary work.
// Each class counts once for a whole call, and a match does not stop fallback rules from applying.
func (r *Rule) Classifies() bool {
	return r.Pack != "" && r.Has("operation") && len(r.Values) == 1 && !r.Prices() && r.Ask == "" && r.Deny == ""
}

// Scope lists the variables of the rule's expressions.
func (r *Rule) Scope() exact.Scope {
	scope := exact.Scope{"input": nil, "tool": nil}
	names := ""
	switch {
	case r.Commands != nil:
		names = "args env inherited line program wrappers writes written"
		scope["flags"] = slices.AppendSeq(slices.AppendSeq([]string{}, maps.Keys(r.Flags)), maps.Keys(r.Switches))
		slices.Sort(scope["flags"])
	case r.HTTP != nil:
		names = "body env headers host method path query url user"
	default:
		names = "words names numbers"
	}
	if r.Fields != nil {
		scope["fields"] = nil
	}
	for name := range strings.FieldsSeq(names) {
		scope[name] = nil
	}
	return scope
}

func read(n *node, earlier []*Rule) *Rule {
	r := start(n, earlier)
	var asks bool
	fields := tomldoc.Fields{
		"name":       func(n *node) { r.Name = filled(n) },
		"tool":       func(n *node) { r.Tools = patterns(n, checkTool) },
		"kind":       func(n *node) { r.Kinds = patterns(n, func(n *node, _ string) { n.OneOf(kinds...) }) },
		"shell":      func(n *node) { r.Shell = filled(n) },
		"command":    func(n *node) { r.Commands = patterns(n, checkCommand) },
		"http":       func(n *node) { r.HTTP = patterns(n, checkEndpoint) },
		"flags":      func(n *node) { r.Flags = options(n) },
		"switches":   func(n *node) { r.Switches = options(n) },
		"fields":     func(n *node) { r.Fields = patterns(n, checkOption) },
		"words":      func(n *node) { r.Words = phrases(n) },
		"numbers":    func(n *node) { r.Numbers = phrases(n) },
		"api":        func(n *node) { r.APIs = readAPIs(n) },
		"help":       &r.Help,
		"like":       func(*node) {}, // It was read before the other keys.
		"verbs":      func(n *node) { r.Verbs = patterns(n, checkVerb) },
		"except":     func(n *node) { r.Except = patterns(n, checkVerb) },
		"free_with":  func(n *node) { r.FreeWith = patterns(n, checkFreeOption) },
		"meter":      func(n *node) { r.Unmetered = !n.Bool() },
		"machine":    r.readMachine,
		"when":       func(n *node) { r.When = filled(n) },
		"on_unknown": func(n *node) { r.OnUnknown = n.OneOf("deny", "ask", "estimate") },
		"estimate":   func(n *node) { r.Estimate = positive(n).String() },
		"unpriced":   func(n *node) { r.Unpriced, r.OnUnknown = reason(n), cmp.Or(r.OnUnknown, "ask") },
		"free":       &r.Free,
		"fallback":   &r.Fallback,
		"ask": func(n *node) {
			if !n.IsBool() {
				r.Ask = reason(n)
			}
			asks = n.IsBool() && n.Bool()
		},
		"deny":  func(n *node) { r.Deny = reason(n) },
		"quote": func(n *node) { r.templateTable(n, "id") },
		"charged": func(charged *node) {
			if n.Get("amount_minor") != nil {
				r.templateTable(charged, "amount_minor")
			} else {
				r.templateTable(charged, "amount")
			}
		},
		"trust_charged": &r.TrustCharged,
		"ask_repeats":   &r.AskRepeats,
		"ask_once":      func(n *node) { r.Once = readOnce(n) },
		"reference":     func(n *node) { r.Values["reference"] = filled(n) },
	}
	for key := range strings.FieldsSeq(templateKeys) {
		fields[key] = func(n *node) { r.Values[key] = filled(n) }
	}
	n.Read(fields.Misplaced(TopKeys, tomldoc.AtTop))
	if asks {
		r.Ask = "its calls always need a person"
	}
	if n.Err() == nil {
		r.checkSigns(n)
		r.checkVerbs(n)
		r.checkMachine(n)
		r.checkKeys(n)
		r.checkQuestions(n)
		r.checkResponseKeys(n)
		r.checkOptions(n)
		r.checkExpressions(n)
	}
	return r
}

func filled(n *node) string {
	s := strings.TrimSpace(n.Text())
	if s == "" {
		n.Fail(isEmpty)
	}
	return s
}

func reason(n *node) string {
	if n.IsBool() || n.Text() == "true" || n.Text() == "false" {
		n.Fail(`needs a reason: write %s = "why"`, n.Key())
	}
	return filled(n)
}

func patterns(n *node, check func(*node, string)) []string {
	var list []string
	for _, item := range n.Items() {
		pattern := strings.Join(strings.Fields(filled(item)), " ")
		if strings.ContainsFunc(pattern, unicode.IsControl) {
			item.Fail("holds a control character: remove it")
		}
		if strings.HasPrefix(pattern, "{") {
			item.Fail("braces are no wildcard here: write a list")
		}
		check(item, pattern)
		list = append(list, pattern)
	}
	if list == nil {
		n.Fail(isEmpty)
	}
	return list
}

func checkTool(n *node, glob string) {
	if strings.ContainsAny(glob, " |()[]{}^$\\,") || strings.Contains(glob, "__.*") || strings.HasPrefix(glob, ".*") {
		n.Fail(
			`%q would match no tool: write a name with * and ? as wildcards, or a list, as in ["mcp__*__pay", "mcp__*__buy"]`,
			glob,
		)
	}
}

func checkCommand(n *node, command string) {
	program, _, _ := strings.Cut(command, " ")
	switch {
	case strings.Contains(program, "/"):
		n.Fail("write the program without its folder: %q", program[strings.LastIndex(program, "/")+1:])
	case strings.Contains(" "+command, " -") || strings.ContainsAny(command, `|&;<>$"'`):
		n.Fail("write only the program and its subcommand words: options go under flags or switches, " +
			"and are tested with when")
	}
}

func checkEndpoint(n *node, pattern string) {
	_, err := request.ParseEndpoint(pattern)
	n.Check(err)
}

func checkOption(n *node, spelling string) {
	if len(spelling) < 2 || spelling[0] != '-' || spelling == "--" || strings.ContainsAny(spelling, " =,") {
		n.Fail(`%q is not an option: write each with its dashes, as in ["--amount", "-a"]`, spelling)
	}
}

func options(n *node) map[string][]string {
	spellings := map[string][]string{}
	for _, option := range n.Entries() {
		spellings[option.Key()] = patterns(option, checkOption)
	}
	return spellings
}

// refuser returns a function that reports an error at a key, if bad is true and the table has that key.
func refuser(n *node) func(bad bool, key, why string) {
	return func(bad bool, key, why string) {
		if bad && n.Get(key) != nil {
			n.Get(key).Fail("%s", why)
		}
	}
}

func (r *Rule) checkKeys(n *node) {
	refuse := refuser(n)
	inShell := r.Commands != nil || r.HTTP != nil
	switch {
	case r.Name == "":
		n.Fail(`needs a name: add name = "…"`)
	case !r.OnCall() && !inShell && r.APIs == nil:
		n.Fail("%q matches nothing: add tool, command or http", r.Name)
	}
	refuse(len(r.Name) > 100 || text.Safe(r.Name) != r.Name, "name",
		"must be at most 100 bytes, with no line break or invisible character")
	refuse(r.Commands != nil, "http", "a rule has command or http, not both: write two rules")
	refuse(r.Tools != nil, "kind", "a rule has tool or kind, not both: write two rules")
	for _, key := range []string{"tool", "kind"} {
		refuse(
			inShell && r.Shell == "",
			key,
			`goes with command or http only when shell names the field that holds the line: remove it, or add shell = "input.FIELD"`,
		)
	}
	refuse(!r.OnCall() || !inShell, "shell", "needs tool, and command or http")
	for _, key := range []string{"flags", "switches", "fields", "help"} {
		refuse(r.Commands == nil, key, "goes only with command")
	}
	refuse(r.HTTP == nil, "meter", "goes only with http")
	refuse(r.Has("amount"), "amount_minor", "a rule has amount or amount_minor, not both")
	refuse(!r.Prices(), "currency", "has no effect without an amount: add amount, amount_minor or on_unknown")
	refuse(r.OnUnknown == "deny", "estimate", `is never used with on_unknown = "deny": write "ask" or "estimate" there`)
	refuse(r.OnUnknown == "deny" || r.Deny != "", "unpriced",
		"a rule that denies lets nothing be billed: keep one of the two")
	refuse(r.Deny != "", "ask", "a rule that denies never asks: keep one of the two")
	refuse(r.Free && (len(r.Values) > 0 || r.Prices() || r.Ask != "" || r.Deny != ""), "free",
		"a free rule only exempts calls: move the other effects to a rule after it")
	refuse(!r.Has("seller"), "seller_action", `needs the seller that acts: add seller = "…"`)
	refuse(!r.Has("seller_action"), "seller", "has no effect without seller_action")
	refuse(!r.Has("seller_action"), "product", "has no effect without seller_action")
}

func (r *Rule) checkOptions(n *node) {
	seen := map[string]bool{}
	claim := func(at *node, spellings []string) {
		for _, spelling := range spellings {
			if seen[spelling] {
				at.Fail("%s is declared twice in this rule: keep one", spelling)
			}
			seen[spelling] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Flags)) {
		claim(n.Nearest("flags", name), r.Flags[name])
		if r.Switches[name] != nil {
			n.Nearest("switches", name).Fail("is a name under flags too: rename one")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Switches)) {
		claim(n.Nearest("switches", name), r.Switches[name])
	}
	claim(n.Nearest("fields"), r.Fields)
	claim(n.Nearest("help"), r.Help)
	for _, spelling := range r.Help {
		if spelling != "help" {
			checkOption(n.Nearest("help"), spelling)
		}
	}
}

func (r *Rule) checkExpressions(n *node) {
	scope := r.Scope()
	if r.When != "" {
		_, err := exact.ParseCondition(r.When, scope)
		n.Nearest("when").Check(err)
	}
	if r.Shell != "" {
		_, err := r.Lines()
		n.Nearest("shell").Check(err)
	}
	for key := range strings.FieldsSeq(templateKeys + " " + machineKeys + " " + responseKeys) {
		if !r.Has(key) {
			continue
		}
		path := strings.Split(key, ".")
		// The keys that may read the response come last. The id of a quote that the call pays may not read it, because
		// that id is needed before the call runs.
		if key == "reference" || len(path) > 1 && path[0] != "machine" && (key != "quote.id" || r.KeepsQuote()) {
			scope["response"] = nil
		}
		source, at := r.Values[key], n.Nearest(path...)
		t, err := exact.ParseTemplate(source, scope)
		at.Check(err)
		if err != nil {
			continue
		}
		value, literal := t.Literal()
		if !literal {
			continue
		}
		bare := strings.Trim(source, "${} ")
		first, rest, _ := strings.Cut(bare, ".")
		if rest != "" && text.Among(first, "input flags body fields response") && !isHost(key, rest) {
			at.Fail(`%q is plain text: write "${%s}" for the value`, source, bare)
		}
		checkLiteral(at, path[len(path)-1], value)
	}
}

// isHost recognises a merchant such as "input.com", which would otherwise look like an expression without its ${}.
func isHost(key, rest string) bool {
	return text.Among(key, "merchant service") &&
		text.Among(rest[strings.LastIndex(rest, ".")+1:], "com net org io ai dev app co")
}

// Lines compiles the expression that gives the shell lines held in a tool's input.
func (r *Rule) Lines() (exact.Template, error) {
	source := r.Shell
	if !strings.Contains(source, "${") {
		source = "${" + source + "}"
	}
	return exact.ParseTemplate(source, exact.Scope{"input": nil, "tool": nil})
}

func checkLiteral(n *node, key string, value any) {
	s, err := exact.Text(value)
	switch {
	case key == "amount" || key == "amount_minor":
		_, err = Amount(value, key == "amount_minor")
	case err != nil:
	case key == "expires":
		_, err = policy.ParseSpan(s)
	case key == "currency":
		_, err = policy.ParseCurrency(s)
	case key == "restricted" && s != "age" && s != "other":
		n.OneOf("age", "other")
	case key == "seller_action" && !slices.Contains(policy.SellerActions(), s):
		n.OneOf(policy.SellerActions()...)
	}
	n.Check(err)
}
