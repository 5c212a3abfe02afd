package meter

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

// job is one run. A request counts in its own job and in every job around it. The outermost is the meter itself.
// Budgets are in the root policy's currency, in the units of [price.Cost], and live only in memory.
type job struct {
	parent *job
	// budget is nil for a run that has none. limited says that this job or one around it has one.
	budget          *policy.Amount
	limited, ended  bool
	spent, reserved price.Cost
	summary         Summary
}

// jobs holds every job of a meter.
type jobs struct {
	mu   sync.Mutex
	root *job
	byID map[string]*job
	// freed, if set, is closed when a reservation ends.
	freed chan struct{}
	// terms is a team's root policy, as it was when a budget first needed its currency and its rates.
	terms *policy.Policy
}

func newJobs() *jobs {
	root := &job{}
	return &jobs{root: root, byID: map[string]*job{"": root}}
}

var errJobGone = errors.New("the run that this request belongs to has ended, or its meter was restarted and no longer knows its budget")

func (js *jobs) find(id string) (*job, error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for j := js.byID[id]; j != nil && !j.ended; j = j.parent {
		if j == js.root {
			return js.byID[id], nil
		}
	}
	return nil, errJobGone
}

// begin starts a job inside another, and gives its id.
func (js *jobs) begin(within string, budget *policy.Amount) (string, error) {
	parent, err := js.find(within)
	if err != nil {
		return "", err
	}
	js.mu.Lock()
	defer js.mu.Unlock()
	id := rand.Text()
	js.byID[id] = &job{parent: parent, budget: budget, limited: parent.limited || budget != nil}
	return id, nil
}

// end refuses a job's further requests, and gives its summary. The empty id only gives the whole meter's.
func (js *jobs) end(id string) Summary {
	js.mu.Lock()
	defer js.mu.Unlock()
	j := js.byID[id]
	if j == nil {
		return Summary{}
	}
	if j != js.root {
		j.ended = true
		delete(js.byID, id)
	}
	return j.summary.clone()
}

// warn notes something that the owner should know, in the summary of every job.
func (js *jobs) warn(warning string) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, j := range js.byID {
		j.summary.warn(warning)
	}
}

func (js *jobs) refused(j *job, d guard.Decision) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for j = cmp.Or(j, js.root); j != nil; j = j.parent {
		j.summary.refused(d)
	}
}

// share is one request's reservation in its jobs.
type share struct {
	jobs *jobs
	job  *job
	// worth converts a cost into the budgets' currency, and held is the reservation in it.
	worth func(price.Cost) price.Cost
	held  price.Cost
	// left is what the tightest budget has not spent, if the budgets are in the request's currency.
	left policy.Amount
}

// reserve sets a cost aside in every budget around a request. It waits while only other requests in flight are in the way,
// unless the request already has a share: it could then be waiting for itself, or for a request that waits for it.
func (js *jobs) reserve(r *request, currency string, cost price.Cost) (share, *guard.Decision) {
	s := share{jobs: js, job: r.job, worth: func(c price.Cost) price.Cost { return c }}
	if !r.job.limited || cost == 0 && currency == "" {
		return s, nil
	}
	terms, err := js.termsOf(r)
	if err != nil {
		return s, new(guard.DeniedBy(policy.LedgerUnavailable, err))
	}
	own := cmp.Or(terms.Currency, "USD")
	if _, bridged := terms.Rates.Convert(1, currency, own); !bridged {
		return s, new(guard.Denied(policy.CurrencyMismatch, fmt.Sprintf("this run's budget is in %s, and [rates] does not say what 1 %s is worth", own, currency)))
	}
	s.worth = func(c price.Cost) price.Cost {
		if c == price.Most { // It stands for any larger cost.
			return c
		}
		// A rate applies to any unit, but a large cost in the finest one would be past the largest amount.
		coarse, _ := terms.Rates.Convert(policy.Amount(c/price.Of(1)), currency, own)
		fine, _ := terms.Rates.Convert(policy.Amount(c%price.Of(1)), currency, own)
		return price.Of(coarse).Plus(price.Cost(fine))
	}
	if s.held = s.worth(cost); s.held == price.Most {
		return s, new(guard.Denied(policy.BudgetExceeded, "a run's --budget cannot count a request for more than nine million "+currency+" or "+own))
	}
	for {
		freed, refusal := s.take(own, !r.holdsBudget)
		if freed == nil {
			r.holdsBudget = r.holdsBudget || s.held > 0
			if own != currency {
				s.left = 0
			}
			return s, refusal
		}
		select {
		case <-freed:
		case <-r.Context().Done():
			return s, new(guard.DeniedBy(policy.InternalError, context.Cause(r.Context())))
		}
	}
}

// take reserves the share, or refuses it, or gives a channel to wait on.
func (s *share) take(currency string, mayWait bool) (wait <-chan struct{}, refusal *guard.Decision) {
	js := s.jobs
	js.mu.Lock()
	defer js.mu.Unlock()
	blocked := false
	s.left = policy.MaxAmount
	for j := s.job; j != nil; j = j.parent {
		if j.budget == nil {
			continue
		}
		used := j.spent
		if !mayWait {
			used = used.Plus(j.reserved)
		}
		left := price.Of(*j.budget) - used
		if s.held > left {
			return nil, new(guard.Denied(policy.BudgetExceeded, fmt.Sprintf("this needs %s, but the run's --budget of %s has %s used and %s left",
				s.held.Amount().In(currency), j.budget.In(currency), used.Amount().In(currency), max(*j.budget-used.Amount(), 0).In(currency))))
		}
		blocked, s.left = blocked || mayWait && s.held > left-j.reserved, min(s.left, left.Amount())
	}
	if blocked {
		if js.freed == nil {
			js.freed = make(chan struct{})
		}
		return js.freed, nil
	}
	for j := s.job; j != nil; j = j.parent {
		j.reserved += s.held
	}
	return nil, nil
}

// settle replaces the reservation with a cost, and adds it to the summaries. A request that was not sent has no item.
func (s share) settle(cost price.Cost, sent *item) {
	js, worth := s.jobs, s.worth(cost)
	js.mu.Lock()
	defer js.mu.Unlock()
	for j := s.job; j != nil; j = j.parent {
		if j.reserved, j.spent = j.reserved-s.held, j.spent.Plus(worth); sent != nil {
			j.summary.add(*sent, cost)
		}
	}
	if js.freed != nil {
		close(js.freed)
		js.freed = nil
	}
}

// termsOf gives the root policy's currency and rates. In a team they are the server's.
func (js *jobs) termsOf(r *request) (terms policy.Policy, err error) {
	js.mu.Lock()
	known := js.terms
	js.mu.Unlock()
	switch e := r.settings.engine; {
	case r.settings.joined && known != nil:
		return *known, nil
	case r.settings.joined:
		status, err := e.Status(r.Context(), guard.StatusQuery{})
		if i := slices.IndexFunc(status.Grants, func(g guard.Grant) bool { return g.Account == policy.Root && g.Name == guard.ConfigGrant }); i >= 0 {
			js.mu.Lock()
			defer js.mu.Unlock()
			terms, js.terms = status.Grants[i].Policy, &status.Grants[i].Policy
		}
		return terms, err
	case e.Config != nil:
		set, err := e.Config.Policies()
		return policy.Policy{Currency: set.Root.Currency, Rates: policy.Rates{Base: set.Root.Currency, Of: set.Rates}}, err
	}
	return terms, nil
}
