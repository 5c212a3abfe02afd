package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Standing gives a grant's state, except that an active grant outside its dates is "expired" or "not_yet_valid".
func Standing(g guard.Grant, now time.Time) string {
	if g.State != ledger.Active {
		return g.State
	}
	for _, f := range policy.Evaluate(g.Policy, policy.Intent{}, policy.Usage{}, now) {
		if f.Code == policy.PolicyExpired || f.Code == policy.PolicyNotYetValid {
			return strings.ToLower(strings.TrimPrefix(string(f.Code), "POLICY_"))
		}
	}
	return g.State
}

// StandingInWords is [Standing] for a person.
func StandingInWords(g guard.Grant, now time.Time) string {
	return strings.ReplaceAll(Standing(g, now), "_", " ")
}

// Remedy says how to end a stop that a grant causes.
func Remedy(stop guard.Stop) string {
	remove := removal(stop.Account, stop.Grant)
	switch {
	case stop.Grant != guard.ConfigGrant:
		return "run " + remove + ", or replace the grant with 'vaduno-hook grant issue'"
	case stop.Code == policy.PolicyRevoked:
		return "run " + remove + ", which issues the grant again from the config"
	}
	return "change the grant's dates in the config"
}

func removal(account, name string) string {
	return "'vaduno-hook grant remove " + shellWord(account+"/"+name) + "'"
}

// OnRoot explains a grant that was issued without an account. If its name is that of an agent or a workspace,
// its issuer probably meant that account.
func OnRoot(g guard.Grant, s guard.Status) string {
	note := "No account was named, so the grant is on the root account and limits all spending."
	for _, kind := range []string{"agent", "workspace"} {
		if slices.ContainsFunc(s.Grants, func(other guard.Grant) bool { return other.Account == kind+":"+g.Name }) {
			return fmt.Sprintf("%s To limit only the %s %s, run %s and issue it again with --%[2]s %[5]s.", note, kind, g.Name, removal(g.Account, g.Name), shellWord(g.Name))
		}
	}
	return note
}

// Caveats lists the ways in which a new grant allows less than it seems to. The status is that of every account.
func Caveats(g guard.Grant, s guard.Status) (notes []string) {
	applies := func(account string) bool {
		return account == policy.Root || account == g.Account || account == "workspace:"+s.WorkspaceOf(g.Account)
	}
	if s.Frozen != "" {
		notes = append(notes, "All spending is frozen until 'vaduno-hook unfreeze'.")
	}
	for _, stop := range s.Stops {
		if applies(stop.Account) {
			notes = append(notes, capital(Stop(stop))+".")
		}
	}
	limits := slices.DeleteFunc(tightest(withUnits(s)), func(l guard.LimitStatus) bool { return !applies(l.Account) || l.Stopped })
	own := func(l guard.LimitStatus) bool { return l.Account == g.Account && l.Grant == g.Name }
	for _, l := range limits {
		if !own(l) {
			continue
		}
		if l.Remaining != l.Max {
			notes = append(notes, partlyUsed(l))
		}
		tighter := func(other guard.LimitStatus) bool {
			return !own(other) && other.Unit == l.Unit && left(other) < left(l)
		}
		if i := slices.IndexFunc(limits, tighter); i >= 0 {
			notes = append(notes, fmt.Sprintf("A tighter limit still binds, because a grant can only narrow: %s has %s left of %s.",
				grantName(limits[i].Account, limits[i].Grant), join(" ", limits[i].Remaining, limits[i].Unit), limits[i].Label))
		}
	}
	for _, other := range s.Grants {
		mine, theirs := g.Policy.PerTransaction, other.Policy.PerTransaction
		sameCurrency := other.Policy.Currency == "" || other.Policy.Currency == g.Policy.Currency
		if applies(other.Account) && mine != nil && theirs != nil && sameCurrency && *theirs < *mine {
			notes = append(notes, fmt.Sprintf("A tighter cap still binds: %s allows at most %s a payment.", grantName(other.Account, other.Name), theirs.In(other.Policy.Currency)))
		}
	}
	if end := g.Policy.ValidUntil; !end.IsZero() {
		notes = append(notes, fmt.Sprintf("When the grant expires at %s, it denies all spending of %s until you run %s.", Clock(end), g.Account, removal(g.Account, g.Name)))
	}
	return notes
}

func partlyUsed(l guard.LimitStatus) string {
	state := "has only " + l.Remaining + " left"
	if left(l) == 0 {
		state = "is already used up"
	}
	if l.Note != "" {
		return fmt.Sprintf("The limit of %s %s: %s.", l.Label, state, l.Note)
	}
	note := fmt.Sprintf("The limit of %s %s, because earlier payments count: %s spent, %s held.", l.Label, state, l.Spent, l.Held)
	if l.Per == "total" {
		note += fmt.Sprintf(" To count only new ones, run 'vaduno-hook reset %s', which zeroes every \"total\" limit of the account.", shellWord(l.Account))
	}
	return note
}

func left(l guard.LimitStatus) policy.Amount {
	n, _ := policy.ParseAmount(l.Remaining)
	return n
}

// shellWord quotes a name for a suggested command, unless a shell would leave it as it is.
func shellWord(name string) string {
	if strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-./:") == "" {
		return name
	}
	return text.Quote(name)
}
