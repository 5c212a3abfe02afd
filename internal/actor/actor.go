// Package actor says who is acting. The answer comes from the operating system or from a token, never from the caller.
package actor

// Actor is a person who manages the guard.
type Actor struct {
	Name string
	// Owner makes the actor the admin of every account that lists no admins.
	Owner bool
	// Workspaces lists the workspaces that the actor is an admin of through a token.
	Workspaces []string
	// Visibility limits what the guard tells the actor.
	Visibility Visibility
}
