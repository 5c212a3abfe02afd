package actor

import "time"

// The roles of a token.
const (
	// Member may authorize, settle its own calls and read its own status.
	Member = "member"
	// Admin may also read and manage one workspace.
	Admin = "admin"
	// Owner may read and manage everything.
	Owner = "owner"
)

// Token describes the holder of a secret. The secret itself is stored only as a hash.
type Token struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Role      string    `json:"role"`
	Agent     string    `json:"agent,omitzero"`
	Workspace string    `json:"workspace,omitzero"`
	IssuedAt  time.Time `json:"issued_at,omitzero"`
	Revoked   bool      `json:"revoked,omitzero"`
}
