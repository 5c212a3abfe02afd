package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules"
)

// prices reports whether a rule can work out a call's whole amount. One that only knows a least amount cannot.
func prices(r *rules.Rule) bool {
	if r.Cloud != "" {
		return !strings.HasPrefix(r.Values["machine.count"], "${atLeast(")
	}
	amount := r.Values["amount"] + r.Values["amount_minor"]
	return amount != "" && !strings.Contains(amount, "atLeast(") || r.PaysQuote()
}

func asks(r *rules.Rule) bool { return r.Ask != "" || r.OnUnknown == "ask" || r.APIs != nil }

func meters(r *rules.Rule) bool {
	return r.HTTP != nil && !r.Free && !r.Unmetered || r.APIs != nil || r.Once != nil && r.Once.Hosts != nil
}

// wording joins the words whose condition holds.
type wording []string

func (w *wording) add(holds bool, words string) {
	if holds {
		*w = append(*w, words)
	}
}

// abilities says what some rule of a pack does.
func abilities(all []*rules.Rule) string {
	var w wording
	w.add(slices.ContainsFunc(all, prices), "prices")
	w.add(slices.ContainsFunc(all, asks), "asks")
	w.add(slices.ContainsFunc(all, meters), "meters")
	return cmp.Or(strings.Join(w, ", "), "counts operations")
}

func effects(r *rules.Rule) string {
	var w wording
	w.add(r.Free, "free")
	w.add(r.Deny != "", "denies")
	w.add(r.KeepsQuote(), "keeps a quote")
	w.add(r.Has("operation"), "counts as "+r.Values["operation"])
	w.add(prices(r), "prices")
	switch {
	case r.APIs != nil:
		w.add(true, "asks once for each script, unless it is metered")
	case r.Once != nil && meters(r):
		w.add(true, "asks once for each project, unless it is metered")
	case r.Once != nil:
		w.add(true, "asks once for each project")
	case r.Ask == "" && r.Cloud == "" && prices(r):
		w.add(asks(r), "asks if the price is unknown")
	default:
		w.add(asks(r), "asks")
	}
	estimate, err := policy.ParseAmount(r.Estimate)
	if err == nil {
		w.add(true, "estimates "+estimate.String())
	}
	w.add(r.AskRepeats, "asks about a repeat")
	return strings.Join(w, "; ")
}

// matches names the first few things that a rule matches.
func matches(r *rules.Rule) string {
	const shown = 6
	patterns := slices.Concat(r.Commands, r.HTTP)
	if patterns == nil || r.Shell != "" {
		patterns = slices.Concat(r.Tools, r.Kinds, patterns)
	}
	for _, api := range r.APIs {
		patterns = append(patterns, api.Name)
	}
	words := "`" + strings.Join(patterns[:min(len(patterns), shown)], "`, `") + "`"
	if len(patterns) > shown {
		words += fmt.Sprintf(" and %d more", len(patterns)-shown)
	}
	if r.Verbs != nil {
		words += ", with a verb such as `" + strings.Join(r.Verbs[:min(len(r.Verbs), 3)], "`, `") + "`"
	}
	if r.When != "" || r.Words != nil || r.Numbers != nil {
		words += " (some calls)"
	}
	return words
}
