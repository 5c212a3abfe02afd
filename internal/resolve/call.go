package resolve

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/goccy/go-json/jsontext"

	"github.com/vaduno/vaduno-hook/internal/meter/predict"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Kind says what sort of thing a tool does, whatever its host calls it.
type Kind string

// The kinds of call.
const (
	// KindShell runs a shell line.
	KindShell Kind = "shell"
	// KindWrite creates or edits a file.
	KindWrite Kind = "write"
	// KindRead reads or searches files or the web.
	KindRead Kind = "read"
	// KindMCP calls an MCP server. Its tool is named mcp__SERVER__TOOL.
	KindMCP Kind = "mcp"
	// KindCustom calls a tool that the user's own program defines, and that may do anything.
	KindCustom Kind = "custom"
	// KindOther is any other tool that is built into the host.
	KindOther Kind = "other"
)

// Call is one use of a tool, in terms that belong to no host.
type Call struct {
	// Session and ID identify the call, so that its settlement finds its authorization.
	Session, ID string
	Tool        string
	// Kind may be left empty for an MCP tool and for the tools of Claude Code, which are known by name.
	Kind Kind
	// Input is the tool's arguments, as JSON.
	Input []byte
	// Line is the line of a shell call. Left empty, it is the "command" in Input.
	Line string
	// Dir is the working directory.
	Dir string
	// UnseenInput says that the agent can type into a program that a shell call leaves running, and no rule would see
	// that. A line that opens a bare shell or interpreter then needs a person.
	UnseenInput bool
	// Done says that the tool has run. Failed and Response, which is JSON, then say how it went.
	Done     bool
	Failed   bool
	Response []byte
	// At is when the event happened, for the expiry of quotes. Zero stands for now.
	At time.Time
	// Meter is how a shell call stands to the meter. Only vaduno-hook itself sets it; left nil, no meter sees the call.
	Meter *predict.Meter

	project string
}

// ShellCall gives a call that runs a shell line, under the name that rules have always known a shell by.
func ShellCall(line string) Call {
	return Call{Tool: shellTool, Kind: KindShell, Input: append(wire.AppendString([]byte(`{"command":`), line), '}')}
}

// Is reports whether the call is of a kind.
func (c Call) Is(kind Kind) bool {
	if c.Kind == "" && c.isMCP() {
		return kind == KindMCP
	}
	return kind == cmp.Or(c.Kind, kindOfName(c.Tool))
}

func (c Call) isShell() bool { return c.Is(KindShell) }

func (c Call) isMCP() bool { return strings.HasPrefix(c.Tool, rules.MCPPrefix) }

func (c Call) now() time.Time {
	if c.At.IsZero() {
		return time.Now()
	}
	return c.At
}

// Shell gives the line that the call hands to a shell, and reports false for any other call.
func (c Call) Shell() (line string, ok bool) {
	line, ok, _ = c.shell()
	return line, ok
}

func (c Call) shell() (line string, ok bool, err error) {
	switch {
	case !c.isShell(), c.Line == "" && len(c.Input) == 0:
		return "", false, nil
	case c.Line != "":
		return c.Line, true, nil
	}
	var input struct {
		Command *string `json:"command"`
	}
	if err := wire.DecodeRecord(c.Input, &input); err != nil || input.Command == nil {
		return "", false, err
	}
	return *input.Command, true, nil
}

// Digest gives a hash that is equal for the same tool and input, whatever the spacing and the order of keys.
// For a shell call it covers the line alone.
func (c Call) Digest() string {
	line, ok := c.Shell()
	if ok {
		return digest("shell\x00" + line)
	}
	// Numbers keep their own digits: the canonical form of JSON would round them through a float.
	input := wire.Raw(c.Input).Clone()
	if input.Format(jsontext.ReorderRawObjects(true), jsontext.AllowInvalidUTF8(true)) != nil {
		input = c.Input
	}
	return digest("tool\x00" + c.Tool + "\x00" + string(input))
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])
}

// shellTool is the name by which a rule matches the shell tool of any host.
const shellTool = "Bash"

// kindOfName gives the kind of a call that states none. Rules and the Go API name tools as Claude Code does.
func kindOfName(name string) Kind {
	switch name {
	case shellTool, "PowerShell", "Monitor":
		return KindShell
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		return KindWrite
	case "Read", "Glob", "Grep", "LS", "LSP", "NotebookRead", "WebFetch", "WebSearch":
		return KindRead
	}
	return KindOther
}
