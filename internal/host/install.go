package host

import (
	"context"
	"fmt"

	"github.com/vaduno/vaduno-hook/internal/resolve"
)

// Installer puts the hook into a host's settings, and knows the ways in which it could be taken out.
// It prints nothing.
type Installer interface {
	// Found reports whether the host seems to be on this machine. It starts no process.
	Found() bool
	// Register writes a registration. It calls prepare only once it knows that the settings can be edited, so that bad
	// settings leave nothing behind.
	Register(ctx context.Context, t Target, prepare Prepare) (Notes, error)
	// Unregister removes every registration from the target, and gives the homes that they used.
	// It gives the home that was passed in if a registration names none, or if there was no registration.
	Unregister(t Target, home string) (homes []string, notes Notes, err error)
	// Diagnose reports what keeps the hook from running in the target's project.
	// It calls probe once for each registration that judges calls, and adds the result to its findings.
	Diagnose(ctx context.Context, t Target, probe func(Hook) Findings) Diagnosis
	// Runs reports whether a home is registered for the target's project, and whether the host would run it.
	// It starts no process.
	Runs(t Target, home string) (registered, live bool)
	// Protect says what an agent in a session must leave alone. It runs for every call, so it must not read any file.
	Protect(Session) Protection
}

// Prepare makes the home that a registration in a scope needs, and gives that registration.
// The scope is empty for a file that is not one of the host's own.
type Prepare func(scope string) (Registration, error)

// Notes are whole sentences for the user. They are shown even when they come with an error.
type Notes []string

// Add formats one more note.
func (n *Notes) Add(format string, args ...any) { *n = append(*n, fmt.Sprintf(format, args...)) }

// The scopes of settings. Not every host has all of them. Local is a project's file that is not committed.
const (
	User    = "user"
	Project = "project"
	Local   = "local"
	Managed = "managed"
)

// Target chooses a host's settings. Its paths are absolute, and the empty ones have the host's defaults.
type Target struct {
	// Scope names the settings to edit, and File takes its place. Diagnose reads File along with every scope.
	Scope, File string
	// Project is the folder that a session would start in. ManagedFile replaces the system's managed settings.
	Project, ManagedFile string
	// UserDir, if set, is the host's folder of user settings, as a running session has shown it.
	UserDir string
	// Program is the host's own program, which is asked for its version.
	Program string
}

// Registration is how a host is to run the hook. Its paths are absolute.
type Registration struct {
	Binary, Home     string
	Agent, Workspace string
	// Observe records calls and judges none.
	Observe bool
}

// Level is how much a finding matters.
type Level string

// A Fault may let a payment through unchecked, or blocks every payment. A Warning could become a fault.
const (
	OK      Level = "ok"
	Note    Level = "note"
	Warning Level = "warning"
	Fault   Level = "fault"
)

// Finding is the result of one check. Check is a stable name for its kind.
type Finding struct {
	Level   Level  `json:"level"`
	Check   string `json:"check"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitzero"`
}

// Findings are in the order in which they are shown.
type Findings []Finding

// Add formats one more finding.
func (f *Findings) Add(level Level, check, fix, format string, args ...any) {
	*f = append(*f, Finding{level, check, fmt.Sprintf(format, args...), fix})
}

// Diagnosis is what an installer found out about its host.
type Diagnosis struct {
	Findings
	// Registered lists the settings files that hold a registration.
	Registered []string
	// Unseen says what cannot be checked from outside the host.
	Unseen Findings
	// Unmetered says what would keep sessions from being metered. It matters only if the config asks for that.
	Unmetered Findings
}

// ProbeReason is in the hook's denial of [ProbeTool] when nothing else would have denied it.
const ProbeReason = "this is the probe of 'vaduno-hook doctor'"

// Hook is one registration, with all that is needed to run it as the host would.
type Hook struct {
	// File holds the shell line Command. Binary and Home are empty where the line does not tell them.
	File, Command, Binary, Home string
	// FromProject says that a project chose the command, so it may not be safe to run.
	FromProject bool
	// Repair tells the user how to write the registration again.
	Repair string
	// Env is what the host adds to the environment, and Probe is an event that calls [ProbeTool].
	Env   []string
	Probe []byte
	// Denial gives the reason in a reply that the host would obey as a denial, and "" for any other output.
	Denial func(stdout []byte) string
}

// Recordings is implemented by an [Installer] that can read its host's transcripts and observed events.
type Recordings interface {
	// Transcripts gives the folder that holds past sessions.
	Transcripts() (string, error)
	// Calls gives the tool calls in one event, or in one row of a transcript.
	Calls(record []byte) []resolve.Call
	// Misshapen says what an event lacks that the hook relies on, and "" if it lacks nothing.
	Misshapen(event []byte) string
}
