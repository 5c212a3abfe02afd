//go:build unix

package postgres_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
	"github.com/vaduno/vaduno-hook/internal/testkit/simulation"
)

// databases gives each ledger its own database. Each store opened on it is like one more server.
func databases(t testing.TB) simulation.Factory {
	cluster := pgtest.New(t)
	return func(t testing.TB) func() ledger.Store {
		url, err := cluster.Database()
		if err != nil {
			t.Fatal(err)
		}
		return func() ledger.Store {
			store, err := postgres.Open(context.Background(), url)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(store.Close)
			return store
		}
	}
}

func TestConformance(t *testing.T) { simulation.Conformance(t, databases(t)) }

func TestSimulation(t *testing.T) { simulation.Run(t, databases(t)) }

func BenchmarkAuthorizeOverManyPools(b *testing.B) {
	store := databases(b)(b)()
	if err := ledger.Start(b.Context(), store, time.Now()); err != nil {
		b.Fatal(err)
	}
	set := policy.Set{
		Revision: "1", Root: policy.Policy{Currency: "USD"}, Agents: map[string]policy.Policy{},
		Workspaces: map[string]policy.Policy{},
	}
	for i := range 64 {
		set.Agents[fmt.Sprint(i)] = policy.Policy{Workspace: fmt.Sprint(i)}
		set.Workspaces[fmt.Sprint(i)] = policy.Policy{
			Currency: "USD", Limits: []policy.Limit{{Amount: new(policy.MaxAmount), Per: "24h"}},
		}
	}
	g := budget.Over(store, "", budget.Options{Policies: budget.Fixed(set)})
	var n atomic.Int64
	b.SetParallelism(32)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			id := n.Add(1)
			call := budget.Call{
				ID: fmt.Sprint(id), Digest: fmt.Sprint(id), Caller: budget.Caller{Agent: fmt.Sprint(id % 64)},
			}
			if d := g.Authorize(b.Context(), budget.Request{
				Call: call, Intents: []policy.Intent{{Rule: "pay", Amount: 1, Merchant: "shop.example"}},
			}); d.Verdict != budget.Authorized {
				b.Error(d.Reason)
			}
		}
	})
}
