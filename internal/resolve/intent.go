package resolve

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules/exact"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const (
	maxName   = 200
	maxReason = 400
)

// draft is an intent that one rule is filling in.
type draft struct {
	match
	policy.Intent
}

func (d *draft) words(format string, args ...any) string {
	return text.Safe(text.Clip(fmt.Sprintf("rule %q: ", d.Name)+fmt.Sprintf(format, args...), maxReason))
}

func (d *draft) deny(code policy.Code, format string, args ...any) {
	if d.Deny == "" {
		d.Deny, d.DenyReason = code, d.words(format, args...)
	}
}

func (d *draft) ask(format string, args ...any) {
	d.Ask = cmp.Or(d.Ask, d.words(format, args...))
}

// value evaluates one of the rule's templates. A failure denies, and gives an unknown value.
func (d *draft) value(key string) any {
	v, err := d.templates[key].Eval(d.env)
	if err != nil {
		d.deny(policy.IntentResolveFailed, "%s cannot be worked out from this call (%v). Check the call's arguments, "+
			"or ask the user to fix the rule", key, err)
		return exact.Unknown{}
	}
	return v
}

// text gives "" for a value that is absent or unknown.
func (d *draft) text(key string) (s string, unknown bool) {
	v := d.value(key)
	_, unknown = v.(exact.Unknown)
	if unknown || v == nil {
		return "", unknown
	}
	s, err := exact.Text(v)
	if err != nil {
		d.deny(policy.IntentResolveFailed, "%s cannot be read from this call (%v). Give it as one plain value", key,
			err)
	}
	return strings.TrimSpace(s), err != nil
}

// name returns a value that the policy's lists are checked against. A name that is too long counts as unknown,
// because a shortened name could equal a different one.
func (d *draft) name(key string) string {
	s, _ := d.text(key)
	// A URL's path, query and password are not part of the payee, and may be secrets.
	if (key == "merchant" || key == "service") && strings.ContainsAny(s, "/:?#\\") {
		s = policy.Intent{Merchant: s}.Priced("").Merchant
	}
	if len(s) > maxName {
		return ""
	}
	return s
}

// required returns a value that the rule cannot work without, and denies the call if it is missing or unknown.
func (d *draft) required(key string) []string {
	if !d.Has(key) {
		return nil
	}
	s, _ := d.text(key)
	if s == "" {
		d.deny(policy.IntentResolveFailed, "the value for its %s is missing or computed. Write it out in the call", key)
		return nil
	}
	return []string{bounded(s)}
}

// bounded replaces a long value with its hash, which is short and still differs from other values.
func bounded(s string) string {
	if len(s) > maxName {
		return "sha256:" + digest(s)
	}
	return s
}

// intent gives what one rule says of a subject. The money is left out unless the rule prices it.
func (m match) intent() policy.Intent {
	d := &draft{match: m, Intent: policy.Intent{Rule: m.Name}}
	if m.Deny != "" {
		why := m.Deny
		if !m.sure() {
			why += " (the rule may apply, because part of the call is computed or missing: write its values out)"
		}
		d.deny(policy.RuleDenied, "%s", why)
	}
	if m.Ask != "" {
		d.ask("%s", m.Ask)
	}
	d.Merchant, d.Category, d.Rail, d.Service = d.name("merchant"), d.name("category"), d.name("rail"),
		d.name("service")
	d.Seller, d.Product = d.name("seller"), d.name("product")
	d.Operations, d.Claims = d.required("operation"), d.required("claim")
	for _, action := range d.required("seller_action") {
		d.SellerAction = action
		if !slices.Contains(policy.SellerActions(), action) {
			d.SellerAction = ""
			d.deny(policy.IntentResolveFailed, "the seller action is not one of: %s",
				strings.Join(policy.SellerActions(), ", "))
		}
	}
	switch restricted, unknown := d.text("restricted"); {
	case restricted == "other":
		d.Restricted = restricted
	case restricted != "" || unknown:
		d.Restricted = "age" // the strictest
	}
	if m.Cloud != "" {
		d.priceMachines()
	} else if m.Prices() {
		d.price()
	} else if why := cmp.Or(m.repeats, m.doubt); why != "" && m.Ask == "" && m.Deny == "" {
		d.count(why)
	}
	key, unknown := d.text("key")
	d.Key = bounded(key)
	if unknown {
		d.ask("the payment's key is computed, so nobody can tell whether it was paid before")
	}
	return d.Intent
}

// count handles a rule that moves no money when its runs cannot be counted.
func (d *draft) count(why string) {
	switch {
	case d.Has("operation"):
		d.ask("the number of runs is not fixed by the line (%s)", why)
	case len(d.Values) != 1 || !d.Has("claim"): // A claim covers any number of runs.
		d.deny(policy.IntentResolveFailed, "the number of runs is not fixed by the line (%s). %s", why, runDirectly)
	}
}

// merge gives the one intent of a subject: the money of its pricing rule, with what every other rule adds.
func merge(matches []match) (policy.Intent, bool) {
	var lead *match
	var in policy.Intent
	var others []match
	settled := false
	for _, m := range matches {
		switch {
		case m.Free, m.OnlyKeepsQuote():
		case m.Prices() && lead == nil:
			lead, in, settled = &m, m.intent(), !m.undecided
		case m.Prices() && !settled:
			// The rules before this one may not apply, so the payment may be this one.
			in, settled = dearer(in, m), !m.undecided
		default:
			others = append(others, m)
		}
	}
	if lead == nil {
		if len(others) == 0 {
			return in, false
		}
		lead, in, others = &others[0], others[0].intent(), others[1:]
	}
	for _, m := range others {
		if m.Prices() {
			m = m.effects()
		}
		if lead.Prices() {
			m.repeats, m.doubt = "", "" // The pricing rule has already asked or denied for these.
		}
		other := m.intent()
		add(&in, other)
		describe(&in, other, lead.Has)
	}
	return in, true
}

// effects returns the match without its price and names. It is for a pricing rule that comes after the one that set the
// money.
func (m match) effects() match {
	r := *m.Rule
	r.OnUnknown, r.Estimate, r.Unpriced, r.Cloud, r.Values = "", "", "", "", map[string]string{}
	c := &compiled{Rule: &r, order: m.order, templates: map[string]exact.Template{}}
	for _, key := range []string{"operation", "claim", "restricted", "seller", "seller_action", "product"} {
		if m.Has(key) {
			r.Values[key], c.templates[key] = m.Values[key], m.templates[key]
		}
	}
	m.compiled = c
	return m
}

// add merges the effects that apply for every matching rule, not only for the one that sets the money.
func add(in *policy.Intent, other policy.Intent) {
	if other.Deny != "" && (in.Deny == "" || other.Deny == policy.RuleDenied && in.Deny != policy.RuleDenied) {
		in.Deny, in.DenyReason = other.Deny, other.DenyReason
	}
	in.Ask = cmp.Or(in.Ask, other.Ask)
	in.Operations, in.Claims = appendNew(in.Operations, other.Operations...), appendNew(in.Claims, other.Claims...)
	if in.Restricted != "age" {
		in.Restricted = cmp.Or(other.Restricted, in.Restricted)
	}
	if in.SellerAction == "" {
		in.Seller, in.SellerAction, in.Product = other.Seller, other.SellerAction, other.Product
	}
}

// describe fills in the names for which the leading rule has no key. If it has the key but the value is unknown,
// the name stays unknown.
func describe(in *policy.Intent, other policy.Intent, given func(key string) bool) {
	fill := func(key string, to *string, from string) {
		if !given(key) {
			*to = cmp.Or(*to, from)
		}
	}
	fill("merchant", &in.Merchant, other.Merchant)
	fill("category", &in.Category, other.Category)
	fill("rail", &in.Rail, other.Rail)
	fill("service", &in.Service, other.Service)
	fill("key", &in.Key, other.Key)
}

// join merges an intent for the whole call into the call's first payment, so that the payment is not counted as two
// calls. An intent with money or names of its own is appended instead.
func join(intents []policy.Intent, in policy.Intent) []policy.Intent {
	if len(intents) == 0 || in.Money() || in.Unpriced ||
		in.Merchant+in.Category+in.Rail+in.Service+in.Key+in.SellerAction != "" {
		return append(intents, in)
	}
	add(&intents[max(0, slices.IndexFunc(intents, policy.Intent.Money))], in)
	return intents
}
