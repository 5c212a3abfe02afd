package simulation_test

import (
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/testkit/simulation"
)

func newHome(t testing.TB) string {
	home := t.TempDir()
	if err := bolt.New(home).Create(t.Context(), bolt.IfNew, time.Now()); err != nil {
		t.Fatal(err)
	}
	return home
}

func TestAHomeConforms(t *testing.T) {
	simulation.Conformance(t, func(t testing.TB) func() ledger.Store {
		home := newHome(t)
		return func() ledger.Store { return bolt.New(home) }
	})
}

// Every third start rebuilds the ledger, which must change no answer.
func TestSimulation(t *testing.T) {
	simulation.Run(t, func(t testing.TB) func() ledger.Store {
		home, starts := newHome(t), 0
		return func() ledger.Store {
			s := bolt.New(home)
			if starts++; starts%3 == 0 {
				if lost, err := s.Hydrate(t.Context(), time.Now(), nil); err != nil || len(lost) > 0 {
					t.Errorf("hydrate lost %v: %v", lost, err)
				}
			}
			return s
		}
	})
}
