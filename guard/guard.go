// Package guard holds payments to a budget.
package guard

import "github.com/vaduno/vaduno-hook/internal/budget"

type (
	Guard       = budget.Guard
	Options     = budget.Options
	Request     = budget.Request
	Call        = budget.Call
	Caller      = budget.Caller
	Pool        = budget.Pool
	StatusQuery = budget.StatusQuery
	Denial      = budget.Denial
	Settlement  = budget.Settlement
)

const (
	None       = budget.None
	Authorized = budget.Authorized
	Executed   = budget.Executed
)

var (
	Create = budget.Create
	Open   = budget.Open
	Fixed  = budget.Fixed
)
