package suggest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/rules/exact"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// A Draft is a rule for calls that have none. It holds names from them, and never a value.
type Draft struct {
	Name string `json:"name"`
	// One of Tool, Command and HTTP is set, as in the rule.
	Tool    string `json:"tool,omitzero"`
	Command string `json:"command,omitzero"`
	HTTP    string `json:"http,omitzero"`
	Calls   int    `json:"calls"`
	// Rule is the draft as TOML.
	Rule string `json:"rule"`

	keys   string
	priced bool
}

// trigger is the key and the pattern by which a rule matches.
type trigger struct{ key, pattern string }

// field is one value of a call. Either expression says how a rule reads it, or option names the option that holds it.
type field struct{ name, expression, option, value string }

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// isPlain reports whether a name needs no escape in TOML, a glob or an expression, and does not look like a secret key.
func isPlain(name string) bool {
	digits := 0
	for _, r := range name {
		if '0' <= r && r <= '9' {
			digits++
		}
	}
	return name != "" && len(name) <= 32 && digits <= 3 && name[0] != '-' && name[0] != '.' && glob(name) == name
}

// glob gives a pattern for a name, with ? for each character that could mean more than itself.
func glob(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(letters+"0123456789_-.", r) {
			return r
		}
		return '?'
	}, name)
}

func inputFields(input []byte) (fields []field) {
	object, _ := exact.FromJSON(input).(exact.Object)
	for name, v := range object.Fields {
		fields = append(fields, leaves("input", name, v, 0)...)
	}
	return fields
}

// leaves lists the values under one name of an object. Those in lists are left out: only a person can say how they add
// up.
func leaves(object, name string, v any, depth int) (fields []field) {
	if !isPlain(name) || depth > 6 {
		return nil
	}
	expression := object + "." + name
	if strings.Trim(name, letters+"_") != "" ||
		text.Among(name, "in not and or let if else nil true false matches contains") {
		expression = object + "['" + name + "']"
	}
	s, ok := v.(string)
	if ok && strings.HasPrefix(s, "{") {
		v = exact.FromJSON([]byte(s))
	}
	inner, _ := v.(exact.Object)
	for name, v := range inner.Fields {
		fields = append(fields, leaves(expression, name, v, depth+1)...)
	}
	value, err := exact.Text(v)
	if err == nil {
		fields = append(fields, field{name: name, expression: expression, value: value})
	}
	return fields
}

// note counts a call under its draft. The first call that shows an amount gives the draft its keys.
func (f *Finder) note(t trigger, fields []field) {
	d := f.drafts[t]
	if d == nil {
		d = &Draft{}
		*map[string]*string{"tool": &d.Tool, "command": &d.Command, "http": &d.HTTP}[t.key] = t.pattern
		f.drafts[t] = d
	}
	d.Calls++
	if !d.priced {
		slices.SortFunc(fields, func(a, b field) int {
			return cmp.Or(len(a.expression)-len(b.expression), cmp.Compare(a.expression, b.expression),
				cmp.Compare(a.option, b.option))
		})
		d.keys, d.priced = f.keys(fields)
	}
}

func (f *Finder) keys(fields []field) (toml string, priced bool) {
	var flags []string
	refer := func(as string, found field) string {
		if found.option == "" {
			return found.expression
		}
		flags = append(flags, as+" = "+strconv.Quote(found.option))
		return "flags." + as
	}
	named := func(as string, names ...string) (string, bool) {
		for _, name := range names {
			i := slices.IndexFunc(fields, func(c field) bool { return strings.Join(text.Words(c.name), "_") == name })
			if i >= 0 {
				return refer(as, fields[i]), true
			}
		}
		return "", false
	}
	amount, words := f.amount(fields)
	find := func(some string) int {
		return slices.IndexFunc(words, func(word string) bool { return text.Among(word, some) })
	}
	has := func(some string) bool { return find(some) >= 0 }
	priced = words != nil && !has("wei lamports sats")
	if priced {
		expression := refer("amount", amount)
		if has("price cost unit") && !has("total") {
			quantity, ok := named("quantity", "quantity", "qty")
			if ok {
				expression += " * (" + quantity + " ?? 1)"
			}
		}
		if has("cents pence minor") {
			toml += fmt.Sprintf("amount_minor = \"${%s}\"\n", expression)
		} else {
			toml += fmt.Sprintf("amount = \"${%s}\"   # if it counts cents, write amount_minor\n", expression)
		}
	} else {
		toml += "# No amount was found. Add amount, or an estimate to reserve.\n"
	}
	currency, ok := named("currency", "currency", "currency_code")
	code := find("usd usdc eur gbp")
	if ok {
		toml += fmt.Sprintf("currency = \"${%s}\"\n", currency)
	} else if code >= 0 {
		toml += fmt.Sprintf("currency = %q\n", strings.ToUpper(words[code]))
	}
	merchant, ok := named("merchant", "merchant", "payee", "vendor", "recipient", "to", "destination")
	if ok {
		toml += fmt.Sprintf("merchant = \"${%s}\"\n", merchant)
	}
	key, ok := named("key", "idempotency_key")
	if ok {
		toml += fmt.Sprintf("key = \"${%s}\"\n", key)
	}
	if flags != nil {
		toml = "flags = { " + strings.Join(flags, ", ") + " }\n" + toml
	}
	return toml, priced
}

// amount gives the field that is most likely the amount, and the words of its name.
func (f *Finder) amount(fields []field) (field, []string) {
	for _, word := range f.amounts {
		for _, c := range fields {
			_, isNumber := exact.Number(c.value)
			words := text.Words(c.name)
			if isNumber && slices.Contains(words, word) {
				return c, words
			}
		}
	}
	return field{}, nil
}

// Drafts returns the drafts, the most used first. Their names differ from each other and from the config's rules.
func (f *Finder) Drafts() (drafts []Draft) {
	taken := maps.Clone(f.taken)
	for _, t := range slices.SortedFunc(maps.Keys(f.drafts), func(a, b trigger) int {
		return cmp.Or(f.drafts[b].Calls-f.drafts[a].Calls, cmp.Compare(a.pattern, b.pattern), cmp.Compare(a.key, b.key))
	}) {
		d := *f.drafts[t]
		base := strings.Join(text.Words(strings.TrimPrefix(t.pattern, "mcp__")), "-")
		d.Name = base[:min(len(base), 80)]
		for n := 2; d.Name == "" || taken[d.Name]; n++ {
			d.Name = fmt.Sprintf("%.80s-%d", base, n)
		}
		taken[d.Name] = true
		if t.key == "http" && !strings.Contains(d.keys, "merchant =") {
			d.keys += "merchant = \"${host}\"\n"
		}
		d.Rule = fmt.Sprintf("[[rule]]\nname = %q\n%s = %q\n%son_unknown = \"ask\"\n", d.Name, t.key, t.pattern, d.keys)
		drafts = append(drafts, d)
	}
	return drafts
}
