package report

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Briefing describes one caller's status at the start of a session; err is the error of reading it. The context tells
// the model its budget. The message is for the user, and is empty unless spending is denied. Both are safe for a
// terminal.
func Briefing(s budget.Status, err error) (context, message string) {
	const intro = "A spend firewall (vaduno) checks, where it has a rule for them, the payments that your tools make"
	const conduct = " If it denies one, tell the user; do not split the payment, " +
		"pay another way or change the firewall."
	if errors.Is(err, fault.ErrLate) {
		return intro + "; 'vaduno-hook status' shows the budget." + conduct, ""
	}
	why := blocked(s, err)
	if why == "" && s.Frozen != "" {
		why = "frozen (" + s.Frozen + "), until 'vaduno-hook unfreeze'"
	}
	if why != "" {
		return intro + ", and for now it denies them all." + conduct,
			"vaduno: all spending is denied: " + strings.TrimRight(text.Safe(why), ".") +
				". 'vaduno-hook doctor' says more."
	}
	var caps []string
	limits := tightest(s)
	for _, l := range limits[:min(len(limits), 3)] {
		caps = append(caps, join(" ", l.Remaining, l.Unit, "left of", allowance(l)))
	}
	most := lowest(s, func(g budget.Grant) *policy.Amount { return perPayment(s, g) })
	if most != "" {
		caps = append(caps, "at most "+most+" a payment")
	}
	above := lowest(s, func(g budget.Grant) *policy.Amount { return g.Policy.AskAbove })
	if above != "" {
		caps = append(caps, "the user is asked above "+above)
	}
	return text.Safe(join(": ", intro, strings.Join(caps, "; "))) + "." + conduct, ""
}

// Coverage tells the model whether what its scripts spend is counted.
func Coverage(metered bool) string {
	if metered {
		return "Your shell commands run under its meter, which also counts their requests to the model APIs that it " +
			"knows and the payments that " +
			"it has a rule for. It answers HTTP 402 when the budget is gone. Leave the proxy variables as they are. " +
			"Other paid APIs and commands in containers are not counted."
	}
	return "What scripts and SDKs spend on paid APIs is not counted in this session, " +
		"so tell the user before you run one."
}

// StatusLine describes one caller's status in a few words, for a host's status line; err is the error of reading it.
func StatusLine(s budget.Status, err error) string {
	limits := tightest(s)
	switch {
	case errors.Is(err, fault.ErrLate):
		return "busy"
	case blocked(s, err) != "":
		return "blocked"
	case s.Frozen != "":
		return "frozen"
	case len(limits) == 0:
		return "on"
	}
	l := limits[0]
	window := l.Per
	if l.Each != "" {
		window += ", " + cmp.Or(text.Clip(l.Bucket, 40), "each "+l.Each)
	}
	line := join(" ", l.Remaining, "of", l.Max, l.Unit, "left", "("+window+")")
	held, _ := policy.ParseAmount(l.Held)
	if held > 0 {
		line += ", " + l.Held + " held"
	}
	return line
}

// blocked says why a caller can spend nothing, a freeze aside. It is empty if the caller can spend.
func blocked(s budget.Status, err error) string {
	switch {
	case err != nil:
		return fault.Line(err)
	case len(s.Stops) > 0:
		return cause(s.Stops[0])
	}
	return ""
}

// lowest describes the lowest value that any grant gives a cap, or is empty if none sets it.
func lowest(s budget.Status, capOf func(budget.Grant) *policy.Amount) (words string) {
	least := policy.MaxAmount
	for _, g := range s.Grants {
		amount := capOf(g)
		if amount != nil && *amount <= least {
			least, words = *amount, amount.In(g.Policy.Currency)
		}
	}
	return words
}

// tightest orders limits as [byRoom] does, to describe the whole budget. A per-merchant limit says little about that,
// so it is left out where another limit has the same unit.
func tightest(s budget.Status) []budget.LimitStatus {
	limits, whole := byRoom(s.Limits), map[string]bool{}
	for _, l := range limits {
		whole[l.Unit] = whole[l.Unit] || l.Each == ""
	}
	return slices.DeleteFunc(limits, func(l budget.LimitStatus) bool { return l.Each != "" && whole[l.Unit] })
}

// byRoom orders the limits that apply now: those that are used up, then money, credits and calls, each by what is left.
func byRoom(all []budget.LimitStatus) []budget.LimitStatus {
	limits := slices.DeleteFunc(slices.Clone(all), func(l budget.LimitStatus) bool { return l.Dormant })
	rank := func(l budget.LimitStatus) (int, policy.Amount) {
		left, _ := policy.ParseAmount(l.Remaining)
		if left == 0 {
			return -2, 0
		}
		return slices.Index([]string{"credits", "calls"}, l.Unit), left
	}
	slices.SortStableFunc(limits, func(a, b budget.LimitStatus) int {
		kindA, leftA := rank(a)
		kindB, leftB := rank(b)
		return cmp.Or(cmp.Compare(kindA, kindB), cmp.Compare(leftA, leftB))
	})
	return limits
}
