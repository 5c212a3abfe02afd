package action

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/notify"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// MaxRuns is the most runs that one list may hold.
const MaxRuns = 10_000

// ListRuns lists runs: the running ones first, and then the newest first.
type ListRuns struct {
	Filter
	State string  `json:"state"`
	Limit *uint64 `json:"limit"`
}

// Runs is the output of [ListRuns].
type Runs struct {
	Runs []budget.RunStatus `json:"runs"`
}

func (in ListRuns) run(ctx context.Context, r *request) (Runs, error) {
	if !slices.Contains([]string{"", ledger.RunRunning, ledger.RunEnded, ledger.RunStopped, ledger.RunLost}, in.State) {
		return Runs{}, Invalid("%q is not a state of a run: give running, ended, stopped or lost", in.State)
	}
	limit, badLimit := bounded("limit", in.Limit, 100, MaxRuns)
	q, err := in.query(r, budget.Query{Limit: int(limit)})
	if err := cmp.Or(err, badLimit); err != nil || limit == 0 {
		return Runs{}, err
	}
	runs, err := r.guard.Runs(ctx, in.State, q)
	return Runs{runs}, err
}

// ShowRun gives a run. Here and below, ID may also be the name of a running run.
type ShowRun struct {
	ID string `json:"-"`
}

func (in ShowRun) run(ctx context.Context, r *request) (budget.RunStatus, error) {
	return r.guard.FindRun(ctx, in.ID, r.sees)
}

// TopUpRun adds to the budget of a running run.
type TopUpRun struct {
	ID     string        `json:"-"`
	Amount policy.Amount `json:"amount"`
}

func (in TopUpRun) run(ctx context.Context, r *request) (Warned[budget.RunStatus], error) {
	run, err := r.steerRun(ctx, in.ID, func(id string) error { return r.guard.TopUpRun(ctx, id, in.Amount) })
	result, err := warned(ctx, r, run, err)
	for outer := run; err == nil && outer.Within != ""; {
		// An outer run that cannot be read ends the loop, and the top-up stands.
		outer, _ = r.guard.FindRun(ctx, outer.Within, r.sees)
		if outer.Budget != nil && *outer.Budget-outer.Spent < *run.Budget-run.Spent {
			result.Warnings = append(result.Warnings, fmt.Sprintf("The run around it still binds: %s (%s) has %s left.",
				outer.Name, outer.ID, max(*outer.Budget-outer.Spent, 0).In(outer.Currency)))
		}
	}
	return result, err
}

// StopRun refuses a run's requests, and ends its command.
type StopRun struct {
	ID string `json:"-"`
}

func (in StopRun) run(ctx context.Context, r *request) (budget.RunStatus, error) {
	return r.steerRun(ctx, in.ID, func(id string) error { return r.guard.StopRun(ctx, id) })
}

// steerRun changes a run that the token may see, and gives the run as it then is.
func (r *request) steerRun(ctx context.Context, ref string, steer func(id string) error) (budget.RunStatus, error) {
	run, err := r.guard.FindRun(ctx, ref, r.sees)
	if err == nil {
		err = steer(run.ID)
	}
	if err != nil {
		return run, err
	}
	return r.guard.FindRun(ctx, run.ID, r.sees)
}

// runsNotRaised says, after a raise of an account, which of its running runs keep their own budgets.
func (r *request) runsNotRaised(ctx context.Context, account string) (warnings []string) {
	const mostNamed = 3
	running, _ := ListRuns{State: ledger.RunRunning}.run(ctx, r) // The raise stands even if they cannot be read.
	for _, run := range running.Runs {
		if run.Budget != nil && slices.Contains(run.Accounts, account) && len(warnings) < mostNamed {
			warnings = append(warnings, fmt.Sprintf("A raise does not top up a run: %s has spent %s of its own budget "+
				"of %s. 'vaduno-hook runs add AMOUNT %s' adds to that.",
				run.Name, run.Spent, run.Budget.In(run.Currency), run.ID))
		}
	}
	return warnings
}

// Pulse is what a member's meter reports of a run every few seconds.
type Pulse budget.Pulse

func (in Pulse) run(ctx context.Context, r *request) (budget.Standing, error) {
	in.Call = r.own(in.Call)
	standing, err := r.guard.Pulse(ctx, budget.Pulse(in))
	r.env.Notify(notify.OfRun(standing)...)
	return standing, err
}
