package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FieldError is a policy that contradicts itself or cannot be enforced.
type FieldError struct {
	// Path leads to the value at fault by its config keys, with list positions counted from 0.
	Path []string
	Err  error
}

func (e *FieldError) Error() string { return strings.Join(e.Path, ".") + ": " + e.Err.Error() }

func (e *FieldError) Unwrap() error { return e.Err }

// at puts config keys at the front of the path of an error. A nil error stays nil.
func at(err error, path ...string) error {
	if err == nil {
		return nil
	}
	inner, ok := errors.AsType[*FieldError](err)
	if ok {
		return &FieldError{Path: slices.Concat(path, inner.Path), Err: inner.Err}
	}
	return &FieldError{Path: path, Err: err}
}

func when(bad bool, format string, args ...any) error {
	if !bad {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func oneOf(value string, choices ...string) error {
	return when(value != "" && !slices.Contains(choices, value), "%q is not one of: %s", value,
		strings.Join(choices, ", "))
}

// Validate gives the first fault in the set as a [*FieldError], or nil.
func (s Set) Validate() error {
	errs := []error{at(s.Root.Validate(), Root), at(s.Root.validateNoAgent(), Root)}
	for _, g := range s.groups() {
		for _, name := range slices.Sorted(maps.Keys(g.policies)) {
			p := g.policies[name]
			place := p.validateNoAgent()
			if g.key == "agents" {
				place = s.validateAgent(name, p)
			}
			errs = append(errs,
				at(cmp.Or(when(strings.TrimSpace(name) == "", "needs a name"), p.Validate(), place), g.key, name))
		}
	}
	for _, operation := range slices.Sorted(maps.Keys(s.Costs)) {
		errs = append(errs, at(when(s.Costs[operation] < 0 || s.Costs[operation] > 1e9,
			"a cost is from 0 to 1000000000"), "costs", operation))
	}
	if s.Breaker != nil {
		errs = append(errs, at(when(s.Breaker.Failures < 0, "must be at least 1"), "breaker", "failures"))
	}
	return cmp.Or(append(errs, s.validateRates())...)
}

func (p Policy) validateNoAgent() error {
	return cmp.Or(
		at(when(p.Workspace != "", "only an agent names a workspace: move this to [agents.NAME]"), "workspace"),
		at(when(p.Projects != nil, "only an agent names projects: move this to [agents.NAME]"), "projects"),
	)
}

func (s Set) validateAgent(name string, p Policy) error {
	_, ok := s.Workspaces[p.Workspace]
	if p.Workspace != "" && !ok {
		return at(fmt.Errorf("no such workspace: declare [workspaces.%s]", p.Workspace), "workspace")
	}
	for _, folder := range p.Projects {
		if !filepath.IsAbs(folder) {
			return at(fmt.Errorf("%q is not an absolute path", folder), "projects")
		}
		same := func(f string) bool { return filepath.Clean(f) == filepath.Clean(folder) }
		for _, other := range slices.Sorted(maps.Keys(s.Agents)) {
			if other < name && slices.ContainsFunc(s.Agents[other].Projects, same) {
				return at(fmt.Errorf("%s is a project of agent %q too: give each folder to one agent", folder, other),
					"projects")
			}
		}
	}
	return nil
}

func (s Set) validateRates() error {
	for _, currency := range slices.Sorted(maps.Keys(s.Rates)) {
		rate, err := parseDecimal(s.Rates[currency])
		err = cmp.Or(validateCurrency(currency), err)
		if err == nil {
			err = cmp.Or(
				when(rate.Sign() <= 0, "a rate must be above zero"),
				when(currency == s.Root.Currency && rate.RatString() != "1", "rates are written in %s, so its own is 1",
					currency),
			)
		}
		if err != nil {
			return at(err, "rates", currency)
		}
	}
	unlisted := map[string]bool{}
	for _, p := range s.Accounts() {
		_, listed := s.Rates[p.Currency]
		if p.Currency != "" && !listed {
			unlisted[p.Currency] = true
		}
	}
	return at(when(len(s.Rates) > 0 && s.Root.Currency == "" && len(unlisted) > 1,
		"the policies use several currencies: give [policy] the currency that these rates are written in"), "rates")
}

func validateCurrency(currency string) error {
	code, err := ParseCurrency(currency)
	return cmp.Or(err, when(code != currency, "write %q", code))
}

// Validate gives the first fault in the policy as a [*FieldError], or nil.
func (p Policy) Validate() error {
	errs := []error{
		at(when(!p.ValidUntil.IsZero() && !p.ValidUntil.After(p.ValidFrom), "must be later than valid_from"),
			"valid_until"),
		at(oneOf(p.Kind, "buyer", "seller", "both"), "kind"),
		at(oneOf(p.RestrictedGoods, "forbid_all", "forbid_age_restricted", "allow_with_confirmation"),
			"restricted_goods"),
		at(validateCap(p.PerTransaction), "per_transaction"),
		at(validateCap(p.AskAbove), "ask_above"),
		at(p.Categories.validate(fold), "categories"),
		at(p.Merchants.validate(merchantID), "merchants"),
		at(p.Rails.validate(fold), "rails"),
		at(p.Products.validate(fold), "products"),
		p.validateSeller(),
	}
	if p.Currency != "" {
		errs = append(errs, at(validateCurrency(p.Currency), "currency"))
	}
	_, err := time.LoadLocation(p.Timezone)
	if err != nil || p.Timezone == "Local" {
		errs = append(errs, at(fmt.Errorf("%q is not a time zone: write an IANA name such as \"Europe/Berlin\"",
			p.Timezone), "timezone"))
	}
	for i, l := range p.Limits {
		errs = append(errs, at(l.validate(), "limits", strconv.Itoa(i)))
	}
	return cmp.Or(errs...)
}

func validateCap(a *Amount) error {
	return when(a != nil && (*a < 0 || *a > MaxAmount), "a cap is from 0 to %s", MaxAmount)
}

func (l List) validate(spell func(string) string) error {
	check := func(names []string) error {
		for _, name := range names {
			id := spell(name)
			if id == "" || strings.Contains(id, "*") || strings.HasPrefix(id, ".") {
				return fmt.Errorf("%q would match nothing: write the name in full (a host covers its subdomains)", name)
			}
		}
		return nil
	}
	return cmp.Or(at(check(l.Allow), "allow"), at(check(l.Deny), "deny"))
}

func (p Policy) validateSeller() error {
	if !p.Sells() {
		const needsKind = "has no effect without kind = \"seller\" or \"both\""
		return cmp.Or(
			at(when(p.Seller != "", needsKind), "seller"),
			at(when(len(p.SellerActions) > 0, needsKind), "seller_actions"),
			at(when(p.Products.Allow != nil || len(p.Products.Deny) > 0, needsKind), "products"),
		)
	}
	errs := []error{
		at(when(p.Seller == "", "a policy of kind %q must name its seller: add seller = \"ID\"", p.Kind), "kind"),
	}
	for _, action := range p.SellerActions {
		errs = append(errs, at(cmp.Or(when(action == "", "an action needs a name"), oneOf(action, SellerActions()...)),
			"seller_actions"))
	}
	return cmp.Or(errs...)
}

func (l Limit) validate() error {
	units := 0
	for _, set := range []bool{l.Amount != nil, l.Credits != nil, l.Calls != nil} {
		if set {
			units++
		}
	}
	_, _, perErr := Window(l, "", time.Unix(0, 0))
	if perErr != nil {
		perErr = fmt.Errorf("%w, or \"day\", \"week\", \"month\", \"session\" or \"total\"", perErr)
	}
	return cmp.Or(
		when(units != 1, "a limit caps exactly one of amount, credits and calls"),
		when(l.Max() < 0, "a cap cannot be negative"),
		at(validateCap(l.Amount), "amount"),
		when(l.Per == "", "a limit needs a window: add per = \"24h\""),
		at(perErr, "per"),
		at(oneOf(l.Each, "merchant", "category", "operation", "rule"), "each"),
		when(l.Per != "total" && (!l.From.IsZero() || !l.Until.IsZero()), "from and until go with per = \"total\""),
		at(when(!l.Until.IsZero() && !l.Until.After(l.From), "must be later than from"), "until"),
	)
}
