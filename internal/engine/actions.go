package engine

import (
	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/notify"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// Target gives the place where an owner's actions are carried out: the server that the access names or that the home
// has joined, and otherwise the home's own ledger.
func (e *Engine) Target(a team.Access) action.Target {
	if e.InTeam(a) {
		return team.Operator{Home: e.Home, Access: a}
	}
	return e.env()
}

// InTeam reports whether a person with this access acts on a team's server.
func (e *Engine) InTeam(a team.Access) bool { return a.URL != "" || team.Joined(e.Home) }

func (e *Engine) env() *action.Env {
	return &action.Env{
		Guard:       e.Guard,
		Store:       bolt.New(e.Home),
		Config:      func() (*config.Config, error) { return e.Config, e.Invalid },
		Policies:    e.policies,
		Notify:      e.Notify,
		TestNotices: notify.Outbox(e.Home).Test,
	}
}
