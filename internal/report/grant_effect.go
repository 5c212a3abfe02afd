package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Standing gives a grant's state, except that an active grant outside its dates is "expired" or "not_yet_valid".
func Standing(g budget.Grant, now time.Time) string {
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
func StandingInWords(g budget.Grant, now time.Time) string {
	return strings.ReplaceAll(Standing(g, now), "_", " ")
}

// Remedy says what the owner can do about a grant that denies all spending.
func Remedy(stop budget.Stop) string {
	remove := removal(stop.Account, stop.Grant)
	switch {
	case stop.Grant != budget.ConfigGrant:
		return "run " + remove + ", or replace the grant with 'vaduno-hook grant issue'"
	case stop.Code == policy.PolicyRevoked:
		return "run " + remove + ", which issues the grant again from the config"
	}
	return "change the grant's dates in the config"
}

func removal(account, name string) string {
	return "'vaduno-hook grant remove " + text.ShellWord(account+"/"+name) + "'"
}

// OnRoot explains a grant that was issued without an account. If its name is that of an agent or a workspace,
// its issuer probably meant that account.
func OnRoot(g budget.Grant, s budget.Status) string {
	note := "No account was named, so the grant is on the root account and limits all spending."
	for _, kind := range []string{"agent", "workspace"} {
		if slices.ContainsFunc(s.Grants, func(other budget.Grant) bool { return other.Account == kind+":"+g.Name }) {
			return fmt.Sprintf("%s To limit only the %s %s, run %s and issue it again with --%[2]s %[5]s.", note, kind,
				g.Name, removal(g.Account, g.Name), text.ShellWord(g.Name))
		}
	}
	return note
}
