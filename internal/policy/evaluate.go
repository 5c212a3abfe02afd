package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Finding is one check that did not simply pass.
type Finding struct {
	Code Code
	// Reason is a clause about the account: "it has used 18.00 USD of …".
	Reason string
	// Ask says that a person may let the intent through. Otherwise it is denied.
	Ask bool
	// Threshold says that a person is asked because the amount is above AskAbove.
	Threshold bool
	// Limit and Meter are set when a limit was exceeded.
	Limit *Limit
	Meter Meter
	// Short is how much higher a money limit, or the cap on one payment, would have to be. It is in the policy's
	// currency.
	Short Amount

	check  check
	window time.Duration
}

// check is the rank of a check. When several checks fail, the lowest rank gives the decision's code.
type check int

const (
	checkValidity check = iota
	checkKind
	checkSeller
	checkCurrency
	checkPerTransaction
	checkLimits
	checkCategory
	checkMerchant
	checkRail
	checkRestricted
	checkAsk
)

// Compare orders findings, of one policy or of several, so that the first gives the code:
// denials before asks, then by check, then shortest window first.
func Compare(a, b Finding) int {
	if a.Ask != b.Ask {
		if a.Ask {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(a.check, b.check), cmp.Compare(a.window, b.window))
}

// Evaluate judges one intent under one policy. It gives every check that did not pass,
// in the order of [Compare]; none means that the policy permits the intent.
func Evaluate(p Policy, in Intent, usage Usage, now time.Time) []Finding {
	e := evaluation{p: p, in: in.Priced(cmp.Or(p.Currency, usage.Pinned)), usage: usage, now: now}
	e.currency = cmp.Or(p.Currency, usage.Pinned, e.in.Currency)
	if in.Amount < 0 || in.Credits < 0 || in.Unknown && in.Amount == 0 {
		e.deny(checkValidity, InvalidAmount, "it cannot judge an amount that is negative or was never estimated")
	}
	e.validity()
	e.kind()
	worth, priced := e.price()
	e.limits(priced)
	if in.SellerAction != "" {
		e.seller()
	} else {
		e.purchase(worth, priced)
	}
	e.operations()
	slices.SortStableFunc(e.findings, Compare)
	return e.findings
}

type evaluation struct {
	p        Policy
	in       Intent
	usage    Usage
	now      time.Time
	currency string
	findings []Finding
}

func (e *evaluation) deny(c check, code Code, format string, args ...any) {
	e.findings = append(e.findings, Finding{Code: code, Reason: fmt.Sprintf(format, args...), check: c})
}

func (e *evaluation) ask(c check, format string, args ...any) {
	e.deny(c, ApprovalRequired, format, args...)
	e.last().Ask = true
}

func (e *evaluation) last() *Finding { return &e.findings[len(e.findings)-1] }

func (e *evaluation) validity() {
	switch p := e.p; {
	case !p.ValidFrom.IsZero() && e.now.Before(p.ValidFrom):
		e.deny(checkValidity, PolicyNotYetValid, "it is not valid before %s", p.ValidFrom.Format(time.RFC3339))
	case !p.ValidUntil.IsZero() && !e.now.Before(p.ValidUntil):
		e.deny(checkValidity, PolicyExpired, "it expired at %s", p.ValidUntil.Format(time.RFC3339))
	case p.Revoked:
		e.deny(checkValidity, PolicyRevoked, "it was revoked")
	}
}

func (e *evaluation) kind() {
	onlyOperates := !e.in.Money() && len(e.in.Operations) > 0
	switch {
	case e.in.SellerAction != "" && e.p.Kind == "buyer":
		e.deny(checkKind, ActionNotInScope, "it may only buy, and %s is a seller action", e.in.SellerAction)
	case e.in.SellerAction == "" && e.p.Kind == "seller" && !onlyOperates:
		e.deny(checkKind, ActionNotInScope, "it may only sell")
	}
}

// price gives the intent's worth in the policy's currency, and reports whether money caps can be compared with it.
func (e *evaluation) price() (Amount, bool) {
	if !e.in.Money() || !e.p.CapsMoney() {
		return 0, false
	}
	worth, ok := e.p.Rates.Convert(e.in.Amount, e.in.Currency, e.currency)
	if !ok {
		e.deny(checkCurrency, CurrencyMismatch, "its caps are in %s and this payment is %s; %s",
			e.currency, e.in.Amount.In(e.in.Currency), e.p.Rates.Fix(e.in.Currency, e.currency))
		return 0, false
	}
	most := e.p.PerTransaction
	if most != nil && worth > *most {
		e.deny(checkPerTransaction, PerTxnLimitExceeded, "%s is over its cap of %s for one payment", e.payment(worth),
			most.In(e.currency))
		e.last().Short = worth - *most
	}
	return worth, true
}

func (e *evaluation) payment(worth Amount) string {
	text := e.in.Amount.In(e.in.Currency)
	if e.in.Currency != e.currency {
		text += " (" + worth.In(e.currency) + ")"
	}
	if e.in.Unknown {
		text = "an estimated " + text
	}
	return text
}

func (e *evaluation) limits(priced bool) {
	for _, l := range e.p.Limits {
		meters, err := e.p.meters(l, e.in, e.now)
		if err != nil {
			e.deny(checkValidity, ConfigInvalid, "its limit cannot be enforced: %v", err)
		}
		for _, m := range meters {
			if l.Amount == nil || priced {
				e.limit(l, m)
			}
		}
	}
}

func (e *evaluation) limit(l Limit, m Meter) {
	used, err := Measure(l, e.usage.Used[m], e.currency, e.p.Rates)
	if err != nil {
		e.deny(checkCurrency, CurrencyMismatch, "%v", err)
		return
	}
	// The method price has already checked that the intent's currency has a rate.
	need, _ := Measure(l, e.in.Tally(), e.currency, e.p.Rates)
	if saturatingSum(used, need) <= l.Max() {
		return
	}
	code := BudgetExceeded
	if l.Calls != nil {
		code = QuotaExceeded
	}
	e.deny(checkLimits, code, "this needs %s, but its limit of %s%s has %s used and %s left",
		l.quantity(need, e.currency), l.Describe(e.currency), m.label(), l.quantity(used, e.currency),
		l.quantity(max(l.Max()-used, 0), e.currency))
	f := e.last()
	f.Limit, f.Meter, f.window = &l, m, l.length()
	if l.Amount != nil {
		f.Short = Amount(saturatingSum(used, need) - l.Max())
	}
}

func (e *evaluation) purchase(worth Amount, priced bool) {
	if e.in.Money() || e.in.Unpriced {
		e.list(checkCategory, "category", e.p.Categories, e.in.Category, sameName, CategoryBlocked, CategoryNotAllowed)
		e.list(checkMerchant, "merchant", e.p.Merchants, e.in.Merchant, coversMerchant, MerchantBlocked,
			MerchantNotAllowed)
		e.list(checkRail, "rail", e.p.Rails, e.in.Rail, sameName, RailBlocked, RailNotAllowed)
	}
	if e.restricted(checkRestricted) {
		e.ask(checkRestricted, "restricted goods need a person's consent")
	}
	above := e.p.AskAbove
	if priced && above != nil && worth > *above {
		e.ask(checkAsk, "%s is above %s, the most that it spends without asking", e.payment(worth),
			above.In(e.currency))
		e.last().Threshold = true
	}
}

// restricted denies forbidden goods, and reports whether the goods need confirmation instead.
func (e *evaluation) restricted(c check) bool {
	switch {
	case e.in.Restricted == "":
		return false
	case e.p.RestrictedGoods == "forbid_all":
		e.deny(c, RestrictedGoods, "it forbids restricted goods")
		return false
	case e.p.RestrictedGoods == "forbid_age_restricted" && e.in.Restricted != "other":
		e.deny(c, RestrictedGoods, "it forbids age-restricted goods")
		return false
	}
	return true
}

func (e *evaluation) seller() {
	if !e.p.Sells() {
		return
	}
	if e.in.Seller != e.p.Seller {
		e.deny(checkSeller, SellerNotOwned, "it acts for seller %q, not for %q", e.p.Seller, e.in.Seller)
	}
	if !slices.Contains(e.p.SellerActions, e.in.SellerAction) {
		e.deny(checkSeller, SellerActionNotAllowed, "%s is not among its seller actions", e.in.SellerAction)
	}
	e.list(checkSeller, "product", e.p.Products, fold(e.in.Product), sameName, ProductDenied, ProductNotAllowed)
	if e.in.SellerAction == "list_create" && e.restricted(checkSeller) {
		e.deny(checkSeller, SellerActionRequiresConfirmation, "a person must list restricted goods themselves")
	}
}

func (e *evaluation) operations() {
	for _, operation := range e.in.Operations {
		covers := func(listed string) bool { return strings.HasPrefix(fold(operation)+":", fold(listed)+":") }
		if slices.ContainsFunc(e.p.AskOperations, covers) {
			e.ask(checkAsk, "%s operations need a person", operation)
		}
	}
}

func (e *evaluation) list(
	c check, noun string, l List, name string, matches func(pattern, name string) bool, blocked, notAllowed Code,
) {
	listed := func(patterns []string, name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
	}
	const unknown = "it has a %s list, and this call's %[1]s is absent or not written out"
	switch {
	case name == "" && len(l.Deny) > 0:
		e.deny(c, blocked, unknown, noun)
	case name == "" && l.Allow != nil:
		e.deny(c, notAllowed, unknown, noun)
	case listed(l.Deny, name), listed(l.Deny, name[strings.LastIndexByte(name, '@')+1:]):
		// An address at a blocked host is blocked.
		e.deny(c, blocked, "it blocks the %s %q", noun, name)
	case l.Allow != nil && !listed(l.Allow, name):
		e.deny(c, notAllowed, "the %s %q is not on its allow list", noun, name)
	}
}

// Within reports whether the intent is inside a scope: each of merchant, category and rule is empty or matches.
func Within(in Intent, merchant, category, rule string) bool {
	return (merchant == "" || in.Merchant != "" && coversMerchant(merchant, in.Merchant)) &&
		(category == "" || sameName(category, in.Category)) && (rule == "" || rule == in.Rule)
}

func sameName(pattern, name string) bool { return fold(pattern) == name }

// coversMerchant matches a dotted pattern to that host and its subdomains, and any other to the exact id.
func coversMerchant(pattern, merchant string) bool {
	pattern = merchantID(pattern)
	isHost := !strings.ContainsAny(merchant, "/@ ")
	return merchant == pattern || isHost && strings.Contains(pattern, ".") && strings.HasSuffix(merchant, "."+pattern)
}
