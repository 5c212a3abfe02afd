package ledger

import (
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// RunPrefix starts the name of a run's account.
const RunPrefix = "run:"

// IsRun reports whether an account is the budget of one run. Such accounts are many and short-lived, so statuses leave
// them out.
func IsRun(account string) bool { return strings.HasPrefix(account, RunPrefix) }

// The states of a run. A run is lost if its meter ended without saying so.
const (
	RunRunning = "running"
	RunEnded   = "ended"
	RunStopped = "stopped"
	RunLost    = "lost"
)

// RunRecord is the record of one command or one session under a meter.
type RunRecord struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	State string `json:"state"`
	// Budget includes the top-ups. It is nil for a run that only the policies cap.
	Budget   *policy.Amount `json:"budget,omitzero"`
	Currency string         `json:"currency"`
	// Account is the run's own, and Accounts are the others that its requests debit.
	Account  string   `json:"account"`
	Accounts []string `json:"accounts"`
	// Within is the id of the run that started this one.
	Within string `json:"within,omitzero"`
	// Session says that the run is an agent's session, and has no command.
	Session   bool      `json:"session,omitzero"`
	SessionID string    `json:"session_id,omitzero"`
	Host      string    `json:"host,omitzero"`
	Project   string    `json:"project,omitzero"`
	StartedAt time.Time `json:"started_at"`
	// EndedAt is zero until the run's meter has ended, even if the run has been stopped.
	EndedAt time.Time `json:"ended_at,omitzero"`
	// Refusals are those that have been journalled.
	Refusals []RunRefusal `json:"refusals,omitzero"`
	// Warned lists what the owner has been told about the run, so that each notice is sent once.
	Warned []string `json:"warned,omitzero"`
}

// RunRefusal counts the requests of a run that were refused for one cause. Reason is that of the last.
type RunRefusal struct {
	Code   policy.Code `json:"code"`
	Reason string      `json:"reason"`
	Count  int64       `json:"count"`
}

// Row gives the number of the journal row that started the run. All of its entries come later.
func (r *RunRecord) Row() uint64 { return number(r.ID) }

func (r *RunRecord) indexRows() []indexRow {
	newestFirst := ordered(^r.Row())
	rows := []indexRow{{key: keyRun + newestFirst}, {key: keyRunOf + name(r.Account)}}
	if r.EndedAt.IsZero() {
		rows = append(rows, indexRow{key: keyOpenRun + newestFirst})
	}
	return rows
}

// RunByID finds a run by its id.
func (tx *Tx) RunByID(id string) (RunRecord, bool) {
	r, _ := copyOf(tx.at(keyRun + ordered(^number(id))).Run)
	return r, r.ID == id && id != ""
}

// RunOf finds the run that has an account. An earlier release kept no record of its runs.
func (tx *Tx) RunOf(account string) (RunRecord, bool) {
	return copyOf(tx.at(keyRunOf + name(account)).Run)
}

// OpenRuns gives the runs whose meters are not known to have ended, newest first.
func (tx *Tx) OpenRuns() []RunRecord {
	return collect(tx, keyOpenRun, "", func(e *Event) *RunRecord { return e.Run })
}

// Runs visits every run, newest first, until visit gives false.
func (tx *Tx) Runs(visit func(RunRecord) bool) {
	tx.scan(keyRun, "", func(_ string, pointer []byte) bool {
		r, found := copyOf(tx.follow(pointer).Run)
		return found && visit(r)
	})
}

// AdmitsRun reports whether the filter would choose a payment of a run, going only by what all of its payments have in
// common. The run must have lasted, up to the time end, into the filter's period.
func (f Filter) AdmitsRun(r RunRecord, end time.Time) bool {
	if end.Before(f.Since) || !f.Until.IsZero() && !r.StartedAt.Before(f.Until) {
		return false
	}
	texts := [textsOfLine]string{
		ofAccounts: string(pack(slices.Concat(r.Accounts, []string{r.Account})...)),
		ofProject:  r.Project, ofSession: r.SessionID, ofHost: r.Host,
	}
	for place, text := range texts {
		if !f.admits(place, text) {
			return false
		}
	}
	return true
}
