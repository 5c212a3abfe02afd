package setup

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// Invitation is what a member needs to join a team. CAFile may name certificates to trust in place of the system's.
type Invitation struct{ URL, Token, CAFile string }

// join makes the home a member of a team, once its server has accepted the token.
func (r *Result) join(ctx context.Context, home string, in Invitation) (err error) {
	m := team.Membership{URL: strings.TrimRight(in.URL, "/"), Token: in.Token}
	if err := team.CheckURL(m.URL); err != nil {
		return err
	}
	if in.CAFile != "" {
		pem, err := os.ReadFile(in.CAFile)
		if err != nil {
			return err
		}
		m.CA = string(pem)
	}
	if m.Helper, err = link.Server(); err != nil {
		return err
	}
	var who struct {
		Name string `json:"name"`
		Role string `json:"role"`
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if err := m.Call(ctx, "/v1/whoami", nil, &who); err != nil {
		return fault.Hint(err, "check the address and the token with your admin")
	}
	if who.Role != "member" {
		return fault.Hint(fmt.Errorf("that token has the role %s, which an agent must never hold", who.Role), "join with a member's token")
	}
	if err := m.Save(home); err != nil {
		return err
	}
	r.Notes.Add("Joined the team at %s as %s.", m.URL, who.Name)
	return nil
}
