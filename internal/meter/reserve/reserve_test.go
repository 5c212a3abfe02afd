package reserve

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

const cent = policy.Unit / 100

// rig is a real ledger under the clock of [synctest], so every duration in these tests is exact.
type rig struct {
	*budget.Guard
	t    *testing.T
	home string
	// turn keeps the pools off the ledger's file lock, for which the clock would not wait.
	turn   chan struct{}
	policy atomic.Pointer[policy.Policy]
	// stuck makes the ledger fail as one does that another process has locked.
	stuck atomic.Bool
}

func capOf(amount policy.Amount) policy.Policy {
	return policy.Policy{Currency: "USD", Limits: []policy.Limit{{Amount: &amount, Per: "total"}}}
}

func withRig(t *testing.T, p policy.Policy, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		home := t.TempDir()
		r := &rig{t: t, home: home, turn: make(chan struct{}, 1)}
		r.policy.Store(&p)
		r.must(budget.Create(home, false))
		r.Guard = budget.Open(home, budget.Options{
			Policies: func() (policy.Set, error) { return policy.Set{Root: *r.policy.Load()}, nil },
		})
		defer time.Sleep(10 * time.Minute) // The slices end, and so do their goroutines.
		test(r)
	})
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) lock() (unlock func()) { r.turn <- struct{}{}; return func() { <-r.turn } }

func (r *rig) decide(judge func(context.Context, budget.Request) budget.Decision, req budget.Request) budget.Decision {
	if r.stuck.Load() {
		time.Sleep(4 * time.Second)
		return budget.Denied(policy.LedgerUnavailable, "locked")
	}
	defer r.lock()()
	return judge(context.Background(), req)
}

func (r *rig) Authorize(_ context.Context, req budget.Request) budget.Decision {
	return r.decide(r.Guard.Authorize, req)
}

func (r *rig) Check(_ context.Context, req budget.Request) budget.Decision {
	return r.decide(r.Guard.Check, req)
}

func (r *rig) Settle(ctx context.Context, s budget.Settlement) (budget.Receipt, error) {
	if r.stuck.Load() {
		return budget.Receipt{}, errors.New("locked")
	}
	defer r.lock()()
	return r.Guard.Settle(ctx, s)
}

func (r *rig) pool() *Pool { return NewPool(r.home, func() Ledger { return r }, func(string) {}) }

var payer = Payer{Merchant: "llm.example"}

func request(n Need) Request {
	describe := func() (string, budget.ApprovalCall) { return "digest", budget.ApprovalCall{} }
	return Request{Model: "m", Need: func() Need { return n }, Describe: describe}
}

// fixed is a request that cannot be fitted.
func fixed(worst price.Cost) Request {
	return request(Need{Worst: worst.Amount(), Floor: worst.Amount(), Least: worst.Amount()})
}

func exactly(cost price.Cost) price.Item { return price.Item{Model: "m", Cost: cost, Exact: true} }

func (r *rig) extend(p *Pool, who Payer, req Request) (*Reservation, Hold, policy.Code) {
	reservation := p.Open(who)
	hold, d := reservation.Extend(r.t.Context(), req)
	if d != nil {
		return nil, hold, d.Code
	}
	return reservation, hold, ""
}

func (r *rig) reserve(p *Pool, worst price.Cost) (*Reservation, policy.Code) {
	reservation, _, code := r.extend(p, payer, fixed(worst))
	return reservation, code
}

// spend makes one request, and gives the code of its refusal.
func (r *rig) spend(p *Pool, worst, cost price.Cost, takes time.Duration) policy.Code {
	h, code := r.reserve(p, worst)
	if h != nil {
		time.Sleep(takes)
		h.Settle(exactly(cost))
	}
	return code
}

func (r *rig) want(p *Pool, amount policy.Amount, want policy.Code) {
	r.t.Helper()
	got := r.spend(p, price.Of(amount), price.Of(amount), 0)
	if got != want {
		r.t.Fatalf("a request for %s got %q, want %q", amount, got, want)
	}
}

func (r *rig) wantCounted(spent, held policy.Amount) {
	r.t.Helper()
	defer r.lock()()
	s, err := r.Status(r.t.Context(), budget.StatusQuery{})
	r.must(err)
	l := s.Limits[0]
	if l.Spent != spent.String() || l.Held != held.String() {
		r.t.Fatalf("%s is spent and %s held, want %s and %s", l.Spent, l.Held, spent, held)
	}
}

func (r *rig) rows() uint64 {
	defer r.lock()()
	rows, err := r.Head(r.t.Context())
	r.must(err)
	return rows
}

func TestJobsShareACapAndUseNearlyAllOfIt(t *testing.T) {
	for _, jobs := range []int{1, 3} {
		t.Run(fmt.Sprint(jobs), func(t *testing.T) {
			const budget, worst, cost = 5 * policy.Unit, 5 * cent, cent
			withRig(t, capOf(budget), func(r *rig) {
				var all sync.WaitGroup
				spent := make([]atomic.Int64, jobs)
				for job := range jobs {
					p := r.pool()
					for range 8 {
						all.Go(func() {
							for r.spend(p, price.Of(worst), price.Of(cost), time.Second) == "" {
								spent[job].Add(int64(cost))
							}
						})
					}
				}
				all.Wait()
				time.Sleep(10 * time.Second)
				var total policy.Amount
				for job := range jobs {
					own := policy.Amount(spent[job].Load())
					total += own
					if own < budget/10 {
						r.t.Errorf("job %d got only %s", job, own)
					}
				}
				r.wantCounted(total, 0)
				if total > budget || total < budget*95/100 {
					r.t.Errorf("the jobs spent %s of %s", total, budget)
				}
			})
		})
	}
}

func TestAnIdleSliceComesBackWithinTenSeconds(t *testing.T) {
	withRig(t, capOf(policy.Unit), func(r *rig) {
		r.want(r.pool(), cent, "")
		r.wantCounted(0, firstRequests*cent)
		time.Sleep(10 * time.Second)
		r.wantCounted(cent, 0)
	})
}

func TestAFreezeOrALoweredCapBitesWithinASecond(t *testing.T) {
	for code, change := range map[policy.Code]func(*rig){
		policy.Frozen:            func(r *rig) { defer r.lock()(); r.must(r.Freeze(r.t.Context(), "drill")) },
		policy.BudgetExceeded:    func(r *rig) { r.policy.Store(new(capOf(1))) },
		policy.LedgerUnavailable: func(r *rig) { r.stuck.Store(true) },
	} {
		for _, pause := range []time.Duration{time.Millisecond, time.Second} {
			t.Run(fmt.Sprint(code, pause), func(t *testing.T) {
				withRig(t, capOf(policy.Unit), func(r *rig) {
					p := r.pool()
					defer r.stuck.Store(false)
					r.want(p, cent, "")
					change(r)
					for began := time.Now(); time.Since(began) < time.Second; time.Sleep(pause) {
						r.spend(p, 1, 0, 5*time.Millisecond)
					}
					r.want(p, 1, code)
				})
			})
		}
	}
}

func TestEachRequestIsJudgedThoughItsSliceHasRoom(t *testing.T) {
	limits := capOf(100 * policy.Unit)
	limits.PerTransaction, limits.AskAbove = new(3*cent), new(2*cent)
	withRig(t, limits, func(r *rig) {
		p := r.pool()
		r.want(p, 2*cent, "")
		r.want(p, 3*cent, policy.ApprovalRequired)
		r.want(p, 4*cent, policy.PerTxnLimitExceeded)
		r.want(p, 2*cent, "")
		p.Flush()
		r.wantCounted(4*cent, 0)
	})
}

func TestACallsLimitCountsRequests(t *testing.T) {
	withRig(t, policy.Policy{Limits: []policy.Limit{{Calls: new(int64(50)), Per: "total"}}}, func(r *rig) {
		p := r.pool()
		for range 50 {
			r.want(p, cent, "")
		}
		r.want(p, cent, policy.QuotaExceeded)
	})
}

func TestARequestWaitsForThoseInFlight(t *testing.T) {
	for name, sameMeter := range map[string]bool{"in one meter": true, "in another": false} {
		t.Run(name, func(t *testing.T) {
			withRig(t, capOf(policy.Unit), func(r *rig) {
				first, second := r.pool(), r.pool()
				if sameMeter {
					second = first
				}
				h, _ := r.reserve(first, price.Of(70*cent))
				began := time.Now()
				time.AfterFunc(2*time.Minute, func() { h.Settle(exactly(price.Of(10 * cent))) })
				r.want(second, 70*cent, "")
				if time.Since(began) < 2*time.Minute {
					r.t.Error("the request did not wait")
				}
				r.want(second, 70*cent, policy.BudgetExceeded)
			})
		})
	}
}

func TestAWaitEndsWithItsClient(t *testing.T) {
	withRig(t, capOf(policy.Unit), func(r *rig) {
		p := r.pool()
		h, _ := r.reserve(p, price.Of(70*cent))
		defer h.Settle(exactly(0))
		ctx, cancel := context.WithTimeout(r.t.Context(), time.Second)
		defer cancel()
		_, d := p.Open(payer).Extend(ctx, fixed(price.Of(70*cent)))
		if d == nil {
			r.t.Fatal("two requests for 0.70 fit in 1.00")
		}
		r.want(p, cent, "")
	})
}

func TestAJobIsRoundedOnce(t *testing.T) {
	withRig(t, capOf(policy.Unit), func(r *rig) {
		p := r.pool()
		for range 10 {
			for range 3 {
				r.spend(p, price.Of(cent), price.Of(1)*11/100, 0)
			}
			p.Flush()
		}
		r.wantCounted(4, 0) // 30 times 0.11 millionths.
	})
}

func TestACostAboveTheWorstCaseIsCountedAtOnce(t *testing.T) {
	withRig(t, capOf(policy.Unit), func(r *rig) {
		p := r.pool()
		slow, _ := r.reserve(p, price.Of(cent))
		defer slow.Settle(exactly(0))
		r.spend(p, price.Of(cent), price.Of(50*cent), 0)
		r.wantCounted(50*cent, cent)
	})
}

func TestAStuckLedgerRefusesAWholeQueueAtOnceAndLosesNothing(t *testing.T) {
	withRig(t, capOf(policy.Unit), func(r *rig) {
		p := r.pool()
		r.want(p, cent, "")
		r.stuck.Store(true)
		time.Sleep(time.Minute)
		var all sync.WaitGroup
		began := time.Now()
		for need := price.Of(20); need > 0; need -= price.Of(1) {
			all.Go(func() {
				code := r.spend(p, need, need, 0)
				if code != policy.LedgerUnavailable || time.Since(began) > 5*time.Second {
					r.t.Errorf("got %q after %s", code, time.Since(began))
				}
			})
			synctest.Wait()
		}
		all.Wait()
		r.stuck.Store(false)
		time.Sleep(time.Second)
		r.wantCounted(cent, 0)
	})
}

func TestRequestsAndRetriesWriteFewRows(t *testing.T) {
	limits := capOf(policy.Unit)
	limits.PerTransaction = new(policy.Unit)
	withRig(t, limits, func(r *rig) {
		p := r.pool()
		for range 100_000 {
			r.want(p, 1, "")
		}
		p.Flush()
		before := r.rows()
		for range 20 {
			r.want(p, 2*policy.Unit, policy.PerTxnLimitExceeded)
			r.want(p, policy.Unit, policy.BudgetExceeded)
			time.Sleep(time.Second)
		}
		denials := r.rows() - before
		if before > 50 || denials != 2 {
			r.t.Errorf("the requests wrote %d rows, and the retries %d", before, denials)
		}
	})
}

func TestOldSessionsAreForgotten(t *testing.T) {
	withRig(t, capOf(policy.Unit), func(r *rig) {
		p := r.pool()
		r.want(p, cent, "")
		time.Sleep(2 * forgetAfter)
		p.accountOf(Payer{Session: "new"})
		if len(p.accounts) != 1 {
			r.t.Errorf("the pool keeps %d accounts", len(p.accounts))
		}
	})
}
