package host

import (
	"fmt"
	"io"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/toolcall"
)

// Events translates between a host's wire format and the engine.
type Events interface {
	// Decode reads one event. Along with an error it gives as much of the event as it could read.
	Decode(data []byte) (Event, error)
	// Encode writes the answer to an event, and gives the exit code that a hook's process must end with.
	Encode(e Event, a Answer, stdout, stderr io.Writer) int
	// NeverRan gives those of the calls that the host's transcript proves were refused before they ran.
	NeverRan(transcript string, ids []string) []string
}

// Classifier is implemented by the events of a host that has names of its own for tools.
type Classifier interface {
	// Classify reads an event's Tool and Input as the host wrote them.
	Classify(e *Event) error
}

// Phase says what an event asks of the engine.
type Phase int

const (
	// Before comes before a tool runs. It is the zero value, so that an event which cannot be read is denied.
	Before Phase = iota
	// After reports what became of a call.
	After
	// SessionStart asks what the model should be told about its budget.
	SessionStart
	// SessionEnd says that a session will run no more commands.
	SessionEnd
	// SettingsChange asks whether a running session may take up settings that have changed on disk.
	SettingsChange
	// Ignored is any event that needs no answer.
	Ignored
)

// Event is one message from a host, in terms that belong to no host.
type Event struct {
	Phase Phase
	toolcall.Call
	// Unrecognized is set if the adapter does not know the event by its name. Phase is then only a safe guess.
	Unrecognized error
	// NoID says that the host gives its calls no id, so the engine pairs the events before and after a call itself.
	NoID bool
	// Readings are the possible names of an MCP tool, for a host that does not mark where the server's name ends.
	Readings []string
	// Folded says that the host has turned the punctuation in an MCP tool's name into "_".
	Folded bool
	// DryRun asks for a decision that reserves nothing.
	DryRun bool
	// Outcome is set in the phase After.
	Outcome budget.Outcome
	// Settings is the file that changed, and Source is the host's name for its scope.
	Settings, Source string
	// SessionShell is set for a session's start, and for a call that runs in the session's shell.
	SessionShell Shell
	// Turn is set only by a host that has [OwnUse].
	Turn Turn
	// MeterAnswered says that the session's meter has just answered an order, so it need not be asked whether it runs.
	MeterAnswered bool
	// Ref is whatever the adapter needs again to encode the answer, such as the event's name or the request's id.
	Ref string
}

// UnknownEvent gives the value of [Event.Unrecognized] for an event's name.
func UnknownEvent(name string) error { return fmt.Errorf("unknown event %q", text.Clip(name, 64)) }

// Shell is where a host runs the shell lines of a session.
type Shell interface {
	// Export, at a session's start, has each of its commands take its variables from a source, in place of an earlier
	// one. The zero Source gives none.
	Export(Source) error
	// Sandbox says what keeps the commands from reaching loopback, as a clause. It is empty if nothing does.
	Sandbox() string
}

// Source is where a command finds the meter's variables. They are read anew for each command, because a meter that is
// replaced may have another address.
type Source struct {
	// OnlyWhile is a file that must exist. Removing it takes the variables from open sessions.
	OnlyWhile string
	Folder    meterctl.Folder
}

// Answer is the engine's reply to an event. The zero value is no opinion.
type Answer struct {
	// Decision is set in the phase Before, and whenever an event is refused.
	Decision *budget.Decision
	// Receipt is set in the phase After. Err is then why the call could not be settled.
	Receipt *budget.Receipt
	Err     error
	// Message is shown to the user, and Context is told to the model.
	Message, Context string
	// Stop is why the agent may not make its next request to its model. At a session's end, it is why the last turn
	// ended.
	Stop string
}
