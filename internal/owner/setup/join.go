package setup

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// membership is an access that the server has accepted, with the name of its token.
type membership struct {
	team.Membership
	Name string
}

// accept asks the team's server whether the token is a member's.
func accept(ctx context.Context, home string, in team.Access) (m membership, err error) {
	m.Membership, err = in.Membership()
	if err != nil {
		return m, err
	}
	old, err := team.Load(home)
	if err == nil && old.URL == m.URL && in.CAFile == "" {
		m.CA = old.CA // Only the token is being replaced.
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	who, err := action.Do(ctx, m.Membership, action.WhoAmI{})
	if err != nil {
		return m, fault.Hint(err, "%s", cmp.Or(fault.HintOf(err), "check the address and the token with your admin"))
	}
	m.Name = who.Name
	if who.Role != actor.Member {
		return m, fault.Hint(fmt.Errorf("that token has the role %s, which an agent must never hold", who.Role),
			"join with a member's token. To run operators' commands with this one, set $VADUNO_SERVER beside it")
	}
	return m, nil
}

// join makes the home a member of a team.
func (r *Result) join(home string, m membership) error {
	if err := m.Save(home); err != nil {
		return err
	}
	r.Notes.Add("Joined the team at %s as %s.", m.URL, m.Name)
	return nil
}

// warnOfCaps names the policies in a member's config, which its owner might take to be in force.
func (r *Result) warnOfCaps(home string) {
	var ignored []string
	for account, p := range r.Policies.Accounts() {
		p.Currency = ""
		if !reflect.ValueOf(p).IsZero() {
			ignored = append(ignored, account)
		}
	}
	slices.Sort(ignored)
	if len(ignored) > 0 {
		r.Notes.Add("Warning: the caps in %s (%s) are ignored, because the team's server sets them. Delete them, "+
			"and ask an admin for any that you want.",
			filepath.Join(home, config.FileName), strings.Join(ignored, ", "))
	}
}
