package host

import (
	"strconv"
	"time"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

// OwnUse is implemented for a host whose transcript tells what its own requests to its model have used.
type OwnUse interface {
	// Merchant names who bills the session of an event by use. It is empty if nobody does, as with a subscription.
	// It runs in the hook, which has the host's environment.
	Merchant(Event) string
	// Endpoint gives the name of the server to which the host sends its requests. It runs in the hook too.
	Endpoint() string
	// Files lists the files of a session's transcript that exist. The session's own comes first.
	Files(transcript string) []string
	// Row reads one line of such a file. A line that says nothing about usage gives the zero Row.
	Row(line []byte) Row
}

// Row is one reply of a model, or the totals of a session.
type Row struct {
	// Reply is the reply's id, and is empty for totals. A later row with the same id has that reply's usage so far.
	Reply string
	At    time.Time
	// Calls are the ids of the tool calls in the row.
	Calls []string
	// Uses has each request to a model that the reply took. Totals have one for each model, which counts every reply
	// so far and the requests that have no row.
	Uses []Use
	// Least marks a row that only shows that a request was made, such as a compaction. Its one use is the least that
	// the request can have taken, and names no model. The session's totals have the true figures.
	Least bool
}

// Use is what one model read and wrote.
type Use struct {
	// Provider is the price table's name for the seller. Speed and Region are as that seller spells them.
	Provider, Model, Speed, Region string
	// Input includes what was read from the cache or written to it, and CacheWrite includes CacheWrite1h.
	Input, CacheRead, CacheWrite, CacheWrite1h, Output, Searches int64
}

// Moment is where an event stands in the agent's work with its model.
type Moment string

// The moments, in the order of a session. The agent can be stopped at AtPrompt, AtCall and AtResults.
const (
	// AtStart begins a session that may have a past, and AtFreshStart one that has none.
	AtStart      Moment = "start"
	AtFreshStart Moment = "fresh start"
	AtPrompt     Moment = "prompt"
	// AtCall comes before a tool runs. The reply that called it may not be in the transcript yet.
	AtCall Moment = "call"
	// AtResults comes before the model is sent the results of a reply's calls.
	AtResults    Moment = "results"
	AtTurnEnd    Moment = "turn end"
	AtSessionEnd Moment = "session end"
)

// Starts reports whether the moment begins a session.
func (m Moment) Starts() bool { return m == AtStart || m == AtFreshStart }

// CanStop reports whether the agent can be kept from its next request.
func (m Moment) CanStop() bool { return m == AtPrompt || m == AtCall || m == AtResults }

// Turn is what an event says about the agent's work with its model.
type Turn struct {
	// Moment is empty for an event that says nothing about it.
	Moment Moment `json:"moment"`
	// Transcript is the session's, also in a subagent.
	Transcript string `json:"transcript"`
	// Call is, at AtResults, the id of the last call of the reply.
	Call string `json:"call,omitzero"`
}

// UseOrder is what the hook tells its session's meter at each moment.
type UseOrder struct {
	Turn
	// Merchant is empty at the moments when the hook does not look it up.
	Merchant string `json:"merchant,omitzero"`
	// FromBeginning says that the session is new, and was billed by use before the hook knew it.
	FromBeginning bool `json:"from_beginning,omitzero"`
}

// JSON encodes the order by hand. The encoder's reflection would cost each hook process as much as the order itself.
func (o UseOrder) JSON() wire.Raw {
	b := wire.AppendString([]byte(`{"moment":`), string(o.Moment))
	b = wire.AppendString(append(b, `,"transcript":`...), o.Transcript)
	b = wire.AppendString(append(b, `,"call":`...), o.Call)
	b = wire.AppendString(append(b, `,"merchant":`...), o.Merchant)
	b = strconv.AppendBool(append(b, `,"from_beginning":`...), o.FromBeginning)
	return append(b, '}')
}

// UseAnswer is the meter's answer. It has [Answer]'s fields of the same names.
type UseAnswer struct {
	Stop    string `json:"stop,omitzero"`
	Message string `json:"message,omitzero"`
}
