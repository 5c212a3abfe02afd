package meter

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// These bound a summary, whose meter may run for weeks.
const (
	mostItems    = 100
	mostWarnings = 10
)

// Summary is what a run, or a whole meter, has seen of paid requests.
type Summary struct {
	Items    []item    `json:"spent"`
	Refusals []refusal `json:"refused"`
	Warnings []string  `json:"warnings,omitzero"`
}

// item is the requests to one model, or the payments to one merchant.
type item struct {
	Name     string        `json:"name"`
	Requests int64         `json:"requests"`
	Amount   policy.Amount `json:"amount"`
	Currency string        `json:"currency,omitzero"`
	// Estimated says that the real cost never became known, so the most that it could be was counted.
	Estimated bool `json:"estimated,omitzero"`

	cost price.Cost
}

// refusal is the requests that were refused with one code, or for want of one model's price. Reason is that of the last.
type refusal struct {
	Code     policy.Code `json:"code"`
	Requests int64       `json:"requests"`
	Reason   string      `json:"reason"`
}

func (s *Summary) add(one item, cost price.Cost) {
	find := func() int {
		return slices.IndexFunc(s.Items, func(it item) bool {
			return it.Name == one.Name && it.Currency == one.Currency && it.Estimated == one.Estimated
		})
	}
	i := find()
	if i < 0 && len(s.Items) >= mostItems {
		one.Name = "others"
		i = find()
	}
	if i < 0 {
		i, s.Items = len(s.Items), append(s.Items, one)
	}
	it := &s.Items[i]
	it.Requests, it.cost = it.Requests+1, it.cost.Plus(cost)
	it.Amount = it.cost.Amount()
}

func (s *Summary) refused(d guard.Decision) {
	apart := d.Code == policy.PriceUnknown && len(s.Refusals) < mostItems
	i := slices.IndexFunc(s.Refusals, func(r refusal) bool { return r.Code == d.Code && (!apart || r.Reason == d.Reason) })
	if i < 0 {
		i, s.Refusals = len(s.Refusals), append(s.Refusals, refusal{Code: d.Code})
	}
	s.Refusals[i].Requests++
	s.Refusals[i].Reason = d.Reason
}

func (s *Summary) warn(warning string) {
	if !slices.Contains(s.Warnings, warning) {
		s.Warnings = append(s.Warnings[max(len(s.Warnings)-mostWarnings+1, 0):], warning)
	}
}

func (s Summary) clone() Summary {
	return Summary{slices.Clone(s.Items), slices.Clone(s.Refusals), slices.Clone(s.Warnings)}
}

func requests(n int64, kind string) string {
	if n == 1 {
		return "1 " + kind + "request"
	}
	return strconv.FormatInt(n, 10) + " " + kind + "requests"
}

// Print writes the summary for a person, with the dearest item first.
func (s Summary) Print(w io.Writer) {
	var sent int64
	var totals []item
	for _, it := range s.Items {
		sent += it.Requests
		if i := slices.IndexFunc(totals, func(total item) bool { return total.Currency == it.Currency }); i >= 0 {
			totals[i].Amount = totals[i].Amount.Plus(it.Amount)
		} else if it.Currency != "" {
			totals = append(totals, it)
		}
	}
	headline := requests(sent, "paid ")
	for _, total := range totals {
		headline += ", " + total.Amount.In(total.Currency)
	}
	report.Line(w, "vaduno: %s", headline)
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, it := range slices.SortedStableFunc(slices.Values(s.Items), func(a, b item) int { return cmp.Compare(b.Amount, a.Amount) }) {
		amount := it.Amount.In(it.Currency)
		if it.Currency == "" {
			amount = "no price"
		} else if it.Estimated {
			amount += " at most; the real cost is not known"
		}
		_, _ = io.WriteString(table, "  "+text.Safe(it.Name)+"\t"+requests(it.Requests, "")+"\t"+amount+"\n")
	}
	_ = table.Flush()
	for _, r := range s.Refusals {
		for line := range strings.SplitSeq("  refused "+requests(r.Requests, "")+": "+report.Unsigned(r.Reason), "\n") {
			report.Line(w, "%s", line)
		}
	}
	for _, warning := range s.Warnings {
		report.Line(w, "  warning: %s", report.Unsigned(warning))
	}
}
