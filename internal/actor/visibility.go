package actor

import (
	"slices"
	"strings"
)

// Visibility says whose records an actor may see. The zero value sees everything, as an owner does.
type Visibility struct {
	// Confined is set for an admin and for a member of a team.
	Confined bool
	// Workspace is the actor's own. A member may have none.
	Workspace string
	// Member narrows the visibility to the calls of Agent, or to those of no agent if that is empty.
	Member bool
	Agent  string
}

// Sees reports whether the actor may see a record that debits these accounts. The accounts are those that were
// recorded, so a payment stays with the workspace that it was made in.
func (s Visibility) Sees(accounts ...string) bool {
	if !s.Confined {
		return true
	}
	has := func(kind, name string) bool {
		if name == "" {
			return !slices.ContainsFunc(accounts, func(account string) bool { return strings.HasPrefix(account, kind) })
		}
		return slices.Contains(accounts, kind+name)
	}
	switch {
	case len(accounts) == 0:
		return false
	case s.Member && s.Agent != "":
		return has("agent:", s.Agent)
	case s.Member:
		return has("agent:", "") && has("workspace:", s.Workspace)
	}
	return has("workspace:", s.Workspace)
}

// Shares is [Visibility.Sees] for the figures of a limit. There a member sees its whole workspace, whose limits it
// shares.
func (s Visibility) Shares(accounts ...string) bool {
	return s.Sees(accounts...) || s.Workspace != "" && slices.Contains(accounts, "workspace:"+s.Workspace)
}
