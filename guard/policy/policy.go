// Package policy holds amounts and policies.
package policy

import "github.com/vaduno/vaduno-hook/internal/policy"

type (
	Amount = policy.Amount
	Intent = policy.Intent
	Limit  = policy.Limit
	Policy = policy.Policy
	Set    = policy.Set
)

const Unit = policy.Unit
