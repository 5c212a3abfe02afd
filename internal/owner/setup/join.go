package setup

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// Invitation is what a member needs to join a team. CAFile may name certificates to trust in place of the system's.
type Invitation struct{ URL, Token, CAFile string }

// membership is an invitation that the server has accepted, with the name and the role of its token.
type membership struct {
	team.Membership `json:"-"`
	Name            string `json:"name"`
	Role            string `json:"role"`
}

// accept asks the team's server whether the invitation is a member's.
func accept(ctx context.Context, in Invitation) (m membership, err error) {
	m.URL, m.Token = strings.TrimRight(in.URL, "/"), strings.TrimSpace(in.Token)
	if err := team.CheckURL(m.URL); err != nil {
		return m, err
	}
	if in.CAFile != "" {
		pem, err := os.ReadFile(in.CAFile)
		if err != nil {
			return m, err
		}
		m.CA = string(pem)
	}
	if m.Helper, err = link.Server(); err != nil {
		return m, err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := m.Call(ctx, "/v1/whoami", nil, &m); err != nil {
		return m, fault.Hint(err, "%s", cmp.Or(fault.HintOf(err), "check the address and the token with your admin"))
	}
	if m.Role != "member" {
		return m, fault.Hint(fmt.Errorf("that token has the role %s, which an agent must never hold", m.Role), "join with a member's token")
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
		if p.Currency = ""; !reflect.ValueOf(p).IsZero() {
			ignored = append(ignored, account)
		}
	}
	if slices.Sort(ignored); len(ignored) > 0 {
		r.Notes.Add("Warning: the caps in %s (%s) are ignored, because the team's server sets them. Delete them, and ask an admin for any that you want.",
			filepath.Join(home, config.FileName), strings.Join(ignored, ", "))
	}
}
