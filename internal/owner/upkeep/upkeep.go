// Package upkeep works on the whole of a home's own ledger: it verifies, rebuilds, exports and imports it.
// Each task is a method of [Job], and [Run] runs one.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// Result is what a task found, whether or not it succeeded.
type Result struct {
	OK bool `json:"ok"`
	// Seq and Hash name the newest row.
	Seq  uint64       `json:"seq,omitzero"`
	Hash ledger.Hash  `json:"hash,omitzero"`
	Lost []ledger.Gap `json:"lost,omitzero"`
	// Row is the row at fault.
	Row   uint64 `json:"row,omitzero"`
	Error string `json:"error,omitzero"`
	Hint  string `json:"hint,omitzero"`

	// Summary is the result in sentences.
	Summary []string `json:"-"`
}

// Job is one task on one home.
type Job struct {
	home     string
	store    *bolt.Store
	progress ledger.Progress
	result   Result
}

// Run runs a task, which may take long, and tells progress how many rows it has done.
// Every error carries a hint. A home that has joined a team is refused, because its ledger is on the server.
func Run(home string, progress ledger.Progress, task func(*Job) error) (Result, error) {
	j := Job{home: home, store: bolt.New(home), progress: progress}
	err := team.ErrJoined
	if !team.Joined(home) {
		err = task(&j)
	}
	err = withRecoveryHint(err)
	r := j.result
	r.OK = err == nil
	if !r.OK {
		r.Error, r.Hint = err.Error(), fault.HintOf(err)
	}
	row, ok := errors.AsType[*ledger.RowError](err)
	if ok {
		r.Row = row.Seq
	}
	return r, err
}

func (j *Job) sayf(format string, args ...any) {
	j.result.Summary = append(j.result.Summary, fmt.Sprintf(format, args...))
}

const restoreOrRestart = "put the newest ledger.db back, 'vaduno-hook import' an export once ledger.db is out " +
	"of the home, " +
	"or start from zero with 'vaduno-hook init --fresh'"

// withRecoveryHint adds advice on recovery to an error that has no hint.
func withRecoveryHint(err error) error {
	switch {
	case err == nil || fault.HintOf(err) != "":
		return err
	case errors.Is(err, bolt.ErrMissing):
		return fault.Hint(err, "on a new machine run 'vaduno-hook init'; otherwise %s", restoreOrRestart)
	case errors.Is(err, ledger.ErrDamaged):
		return fault.Hint(err, "put the newest ledger back, or rebuild it with 'vaduno-hook hydrate'")
	}
	return fault.Hint(err, "check the path, its permissions and the free space, then run this again")
}

// Verify checks the whole journal, and the indexes against it.
func (j *Job) Verify(ctx context.Context) error {
	head, err := bolt.Verify(ctx, j.store, j.progress)
	if err != nil {
		return err
	}
	j.result.Seq, j.result.Hash = head.Seq, head.Hash
	j.sayf("The chain and the indexes are sound up to row %d, %s.", head.Seq, head.Hash)
	return j.conclude(ctx)
}

// Hydrate rebuilds the ledger from the journal rows that survive. If some are lost, spending stays denied unless
// acceptLoss is set.
func (j *Job) Hydrate(ctx context.Context, acceptLoss bool) error {
	_, err := j.store.Hydrate(ctx, time.Now(), j.progress)
	if errors.Is(err, ledger.ErrDamaged) && !errors.Is(err, bolt.ErrMissing) {
		return fault.Hint(err, "%s", restoreOrRestart)
	} else if err != nil {
		return err
	}
	now, err := j.ledgerState(ctx)
	if err != nil {
		return err
	}
	j.sayf("Rebuilt the ledger from its journal.")
	if now.Doubt != "" && acceptLoss {
		if err := engine.Open(j.home).Guard.AcceptLoss(ctx); err != nil {
			return err
		}
		j.sayf("Accepted the loss: %s. A payment, key, freeze or grant that was only there no longer counts.",
			now.Doubt)
	}
	return j.conclude(ctx)
}

// ledgerState is a ledger's newest row, and what it knows of lost rows.
type ledgerState struct {
	ledger.Head
	ledger.State
}

func (j *Job) ledgerState(ctx context.Context) (ledgerState, error) {
	return ledger.View(ctx, j.store, func(tx *ledger.Tx) (ledgerState, error) {
		return ledgerState{tx.Head(), tx.State()}, nil
	})
}

// conclude notes the newest row and the lost ones, and fails while spending is denied because of a loss.
func (j *Job) conclude(ctx context.Context) error {
	now, err := j.ledgerState(ctx)
	j.result.Lost = now.Lost
	if j.result.Seq == 0 {
		j.result.Seq, j.result.Hash = now.Seq, now.Hash
	}
	for _, gap := range now.Lost {
		j.sayf("Lost: journal %s could not be restored.", gap)
	}
	if now.Doubt != "" {
		return fault.Hint(fmt.Errorf("spending is denied: %s", now.Doubt), "import a whole export into a new home, "+
			"or accept that what was lost no longer counts with 'vaduno-hook hydrate --accept-loss'")
	}
	return err
}
