//go:build !race

package simulation_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/testkit/loopback"
	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func TestMain(m *testing.M) { loopback.Main(m) }

var meterSeeds = flag.Uint64("meter.seeds", 3, "how many histories TestMeterSimulation plays")

// Three runs share one cap while models write up to their limits, providers fail, clients hang up, costs are deferred,
// meters are killed, and spending is frozen. The seed fixes what is done, and the machine fixes the order.
// The promises of [world.audit] hold in any order.
func TestMeterSimulation(t *testing.T) {
	for seed := range *meterSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			w := newWorld(t, policy.Amount(5+r.IntN(25))*policy.Unit)
			jobs := []*metered.Job{w.Start(), w.Start(), w.Start()}
			// Only a harsh history has killed meters, and loses the answers to background requests and refunds.
			// Each of those counts far more than was billed, which could hide a small sum that the ledger lacks.
			harsh := seed%3 == 2
			for range 25 {
				var flying sync.WaitGroup
				outage := r.IntN(8) == 0
				for range 16 {
					req, script := randomRequest(r, outage, harsh), jobs[r.IntN(len(jobs))].Script
					flying.Go(func() { w.send(script, req) })
				}
				time.Sleep(time.Duration(r.IntN(30)) * time.Millisecond)
				switch i := r.IntN(len(jobs)); r.IntN(12) {
				case 0:
					if harsh {
						jobs[i].Kill()
						jobs[i] = w.Start()
					}
				case 1, 2:
					flying.Wait() // The provider may still have plain requests whose clients have hung up.
					jobs[i].End()
					jobs[i] = w.Start("--budget", (w.most / 4).String())
				case 3:
					w.Run("freeze")
					w.Run("unfreeze")
				}
				w.audit()
				flying.Wait()
			}
			for _, id := range slices.Concat(w.background, w.background) {
				jobs[r.IntN(len(jobs))].Send(responsesURL+"/"+id, "")
			}
			for _, j := range jobs {
				j.End()
			}
			t.Log(w.audit())
			w.Run("verify")
			if w.Billed() == 0 {
				t.Error("nothing was billed")
			}
		})
	}
}

// audit checks that the bill is within the cap, that the whole ledger is never below the bill, and that the ledger's
// exact part never passes it. The bill only grows, so it is read both before and after the ledger.
func (w *world) audit() (figures string) {
	w.T.Helper()
	before := w.Billed()
	out, _ := w.Command("vaduno-hook", "status", "--json").Output()
	after, requests := w.Billed(), w.Total().Requests
	var status budget.Status
	w.Must(wire.Decode(out, &status))
	amount := func(figure string) policy.Amount {
		parsed, err := policy.ParseAmount(figure)
		w.Must(err)
		return parsed
	}
	limit := status.Limits[0]
	spent, estimated, held := amount(limit.Spent), amount(limit.Estimated), amount(limit.Held)
	// Each request may be rounded up by a millionth, and a refund whose outcome is not known counts as made.
	slack := policy.Amount(requests) + policy.Amount(w.unsureRefunds.Load())*policy.Unit/100
	figures = fmt.Sprintf("the cap is %s, and the bill %s to %s for %d requests; "+
		"%s is spent, %s of it estimated, and %s held", w.most, before, after, requests, spent, estimated, held)
	switch {
	case after > w.most || spent+held > w.most:
		w.T.Fatal("the cap is passed: ", figures)
	case spent+held < before:
		w.T.Fatal("the ledger is below the bill: ", figures)
	case spent-estimated > after+slack:
		w.T.Fatal("the exact part of the ledger passes the bill: ", figures)
	}
	return figures
}
