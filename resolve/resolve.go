// Package resolve tells what a tool call would spend.
//
// [Parse] reads rules, and [Rules.Resolve] turns a call into the intents that a guard authorizes. The package knows
// nothing of budgets and keeps no state, so no quote is ever known, and a script that calls a paid API always asks.
package resolve

import (
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/resolve"
)

// Rules is a validated list of rules. It is safe for concurrent use.
type Rules resolve.Rules

// Parse reads TOML that holds [[rule]] tables, and optionally packs, [estimates], [assume] and [takes_value], as
// vaduno.toml writes them. An error starts with the name and the line at fault.
func Parse(name string, data []byte) (*Rules, error) {
	rules, err := resolve.Parse(name, data)
	return (*Rules)(rules), err
}

// Call is one use of a tool.
type Call struct {
	// Session and ID identify the call, so that its settlement finds its authorization.
	Session, ID string
	Tool        string
	// Kind says what the tool does: "shell", "write", "read", "mcp", or "custom" for one that may do anything.
	// It may be left empty for an MCP tool and for the tools of Claude Code, which are known by name.
	Kind string
	// Input is the tool's arguments, as JSON.
	Input []byte
	// Line is the line of a shell call. Left empty, it is the "command" in Input.
	Line string
	// Dir is the working directory.
	Dir string
	// Done says that the tool has run. Failed and Response, which is JSON, then say how it went.
	Done, Failed bool
	Response     []byte
}

// Resolve gives one intent for each payment or counted operation in the call, and none if no rule applies.
//
// A call that a rule refuses, or that matches a rule and cannot be priced, gives an intent with Deny set.
// An error means that the call could not be read, or is past a limit on size. The caller must deny such a call.
func (r *Rules) Resolve(c Call) ([]policy.Intent, error) {
	return (*resolve.Rules)(r).Resolve(resolve.Call{
		Session: c.Session, ID: c.ID, Tool: c.Tool, Kind: resolve.Kind(c.Kind), Input: c.Input, Line: c.Line,
		Dir:  c.Dir,
		Done: c.Done, Failed: c.Failed, Response: c.Response,
	})
}
