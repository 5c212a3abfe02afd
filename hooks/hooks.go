// Package hooks puts a guard around tool calls.
package hooks

import "github.com/vaduno/vaduno-hook/internal/toolcall"

type (
	Hooks        = toolcall.Hooks
	Call         = toolcall.Call
	ResolverFunc = toolcall.ResolverFunc
)
