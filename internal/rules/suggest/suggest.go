// Package suggest finds recorded calls that look like spending and have no rule, and drafts rules for them.
//
// The tripwire pack decides what looks like spending. It knows only MCP tools, so a command or a request is
// presented to it as a tool call.
package suggest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
	"github.com/vaduno/vaduno-hook/resolve/packs"
)

// probe holds fallback rules that are added after the owner's. A call that gets their claim has no rule of its own.
const (
	unknown = "suggest-found-no-rule"
	probe   = `rule = [
		{ name = "tool", kind = "mcp", fallback = true, claim = "` + unknown + `" },
		{ name = "command", command = "*", fallback = true, claim = "` + unknown + `" },
	]`
)

// A Finder gathers drafts from the calls that it is shown.
type Finder struct {
	// Calls counts the distinct tool calls seen.
	Calls int

	tripwire, probed *resolve.Rules
	own              *resolve.Rules
	// amounts are the words that name an amount, the likeliest first.
	amounts []string
	taken   map[string]bool // the names of rules
	seen    map[[sha256.Size]byte]bool
	drafts  map[trigger]*Draft
}

// New returns a Finder for the calls that existing does not cover. existing may be nil.
func New(existing *resolve.Rules) (*Finder, error) {
	source, _ := packs.Source("tripwire")
	pack, tripwire, err := rules.ParseFile("pack tripwire", source)
	if err != nil {
		return nil, err
	}
	_, probed, err := rules.ParseFile("probe", []byte(probe))
	if err != nil {
		return nil, err
	}
	f := &Finder{
		tripwire: (*resolve.Rules)(tripwire), taken: map[string]bool{}, seen: map[[sha256.Size]byte]bool{},
		drafts: map[trigger]*Draft{},
	}
	for _, r := range pack.Rules {
		f.amounts = append(f.amounts, r.Numbers...)
	}
	own := cmp.Or((*rules.Set)(existing), rules.Open(""))
	for entry := range own.All() {
		r, err := entry.Rule()
		if err != nil {
			return nil, err
		}
		f.taken[r.Name] = true
	}
	f.own = (*resolve.Rules)(own)
	f.probed = (*resolve.Rules)(own.Then(probed)).DryRun()
	return f, nil
}

// Rules gives the rules that exist already.
func (f *Finder) Rules() *resolve.Rules { return f.own }

// Add looks at a call. One that comes again, as its later events do, counts once.
func (f *Finder) Add(c resolve.Call) {
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %s", c.Session, c.ID, c.Digest()))
	if c.ID != "" && f.seen[id] {
		return
	}
	f.seen[id] = true
	f.Calls++
	line, isShell := c.Shell()
	if !isShell {
		if f.looksLikeSpending(c) && f.hasNoRule(c) {
			f.note(trigger{"tool", glob(c.Tool)}, inputFields(c.Input))
		}
		return
	}
	// A line that is past the limits suggests nothing.
	invocations, _ := shell.Analyze(shell.LineOf(c.Tool, line), shell.Options{})
	for _, inv := range invocations {
		for _, request := range inv.Requests() {
			f.addRequest(inv, request)
		}
		f.addCommand(inv)
	}
}

func (f *Finder) looksLikeSpending(c resolve.Call) bool {
	intents, _ := f.tripwire.Resolve(c)
	return len(intents) > 0
}

func (f *Finder) hasNoRule(c resolve.Call) bool {
	intents, _ := f.probed.Resolve(c)
	return slices.ContainsFunc(intents, func(in policy.Intent) bool {
		return slices.Contains(in.Claims, unknown) && !in.Money()
	})
}

func asTool(words []string, values map[string]string) resolve.Call {
	input, _ := wire.Encode(values) // Strings always encode.
	return resolve.Call{Tool: rules.MCPPrefix + "shell__" + strings.Join(words, "_"), Input: input}
}

// alone gives a call that runs the invocation and nothing else.
func alone(inv shell.Invocation) resolve.Call {
	line := ""
	for _, w := range append([]shell.Word{{Text: inv.Program}}, inv.Args...) {
		line += "'" + strings.NewReplacer("'", `'\''`, shell.Hole, `'"$X"'`).Replace(w.Text) + "' "
	}
	return resolve.Call{Kind: resolve.KindShell, Line: line}
}

// written returns a word's text. A computed word may be an amount, so it is returned as a number.
func written(w shell.Word) string {
	if !w.Known() {
		return "1"
	}
	return w.Text
}

func (f *Finder) addCommand(inv shell.Invocation) {
	// The words after git name branches and files, as those after grep do.
	if !isPlain(inv.Program) || inv.OnlyMentions() || inv.Program == "git" {
		return
	}
	words, values := []string{inv.Program}, map[string]string{}
	var fields []field
	script := path.Base(inv.Script.Text)
	if inv.Script.Text != inv.Path.Text && isPlain(script) && len(inv.Args) > 0 && inv.Args[0].Text != script {
		words = append(words, "*"+script) // It has a folder or options before it.
	}
	for i, w := range inv.Args {
		option, value, attached := strings.Cut(w.Text, "=")
		if !attached && i+1 < len(inv.Args) {
			value = inv.Args[i+1].Text
		}
		switch name := strings.TrimLeft(option, "-"); {
		case name != option && isPlain(name) && !strings.HasPrefix(value, "-"):
			values[name] = written(shell.Word{Text: value})
			fields = append(fields, field{name: name, option: option, value: values[name]})
		case len(words) == i+1 && len(words) <= 3 && isPlain(w.Text) && !text.IsQuantity(w.Text):
			words = append(words, w.Text)
		}
	}
	if !f.looksLikeSpending(asTool(words, values)) {
		return
	}
	// The fewest words that still look like spending are the command. Any others are its arguments.
	n := min(2, len(words))
	for n < len(words) && !f.looksLikeSpending(asTool(words[:n], values)) {
		n++
	}
	// A rule for a bare interpreter would take every script for a payment.
	language, _ := inv.Sources()
	if (n > 1 || language == "") && f.hasNoRule(alone(inv)) {
		f.note(trigger{"command", strings.Join(words[:n], " ")}, fields)
	}
}

func (f *Finder) addRequest(inv shell.Invocation, r request.Request) {
	if !text.Among(r.Method, "POST PUT PATCH") || r.Host == "" || glob(r.Host) != r.Host {
		return
	}
	segments := strings.Split(r.Path, "/")
	words := []string{"create"}
	for i, segment := range segments[1:] {
		if isPlain(segment) && segment == strings.ToLower(segment) && !text.IsQuantity(segment) &&
			!strings.ContainsAny(segment[min(3, len(segment)):], "0123456789") {
			words = append(words, segment)
		} else if segment != "" {
			segments[i+1] = "*" // an id, or a secret
		}
	}
	if strings.Contains(segments[0], shell.Hole) {
		return
	}
	values := map[string]string{}
	var fields []field
	for name, v := range r.Body.Values {
		values[name] = "1"
		if r.Body.Get(name).State == shell.Known {
			values[name] = v.Text
		}
		fields = append(fields, leaves("body", name, values[name], 0)...)
	}
	for _, field := range fields {
		values[field.name] = field.value
	}
	if f.looksLikeSpending(asTool(words, values)) && f.hasNoRule(alone(inv)) {
		f.note(trigger{"http", r.Method + " " + r.Host + strings.Join(segments, "/")}, fields)
	}
}
