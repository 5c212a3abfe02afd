package ledger_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func scratchStore(t testing.TB) ledger.Store {
	store, err := bolt.NewDraft(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Discard() })
	return store
}

func write(t testing.TB, store ledger.Store, change func(*ledger.Tx)) {
	if _, err := ledger.Update(t.Context(), store, func(tx *ledger.Tx) (bool, error) {
		change(tx)
		return true, nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestUsageByModelAgreesWithTheEntries(t *testing.T) {
	store, random := scratchStore(t), rand.New(rand.NewPCG(3, 4))
	accounts := []string{"policy", "agent:a", "agent:b"}
	moment := func() time.Time { return time.Unix(1_900_000_000, random.Int64N(4)<<random.IntN(52)) }
	someLines := func() (lines []ledger.Line) {
		for range 1 + random.IntN(3) {
			l := ledger.Line{Envelope: []string{"", "env_1"}[random.IntN(2)], Intent: policy.Intent{
				Model:    []string{"", "small", "Vendor/Large:v2.", "host.example"}[random.IntN(4)],
				Merchant: "host.example", Calls: random.Int64N(50),
				Amount: policy.Amount(1 + random.IntN(1000)), Currency: []string{"USD", "EUR"}[random.IntN(2)],
			}}
			l.Refunded = l.Amount / 2 * policy.Amount(random.IntN(2))
			lines = append(lines, l)
		}
		return lines
	}

	var entries []ledger.Entry
	for range 60 {
		write(t, store, func(tx *ledger.Tx) {
			for range 5 {
				entries = append(entries, ledger.Entry{
					ID: tx.NextID("pay"), ToolUseID: tx.NextID("call"), State: ledger.Held, At: moment(),
					Lines:    someLines(),
					Accounts: []ledger.Debit{{Account: "policy"}, {Account: accounts[1+random.IntN(2)]}},
				})
				tx.Append(ledger.Event{Entry: &entries[len(entries)-1]})
				old := &entries[random.IntN(len(entries))]
				old.State, old.Lines = []string{ledger.Held, ledger.Executed, ledger.Released}[random.IntN(3)],
					someLines()
				old.Accounts[0].Epoch = random.Uint64N(2)
				tx.Append(ledger.Event{Entry: old})
			}
		})
	}

	write(t, store, func(tx *ledger.Tx) {
		for range 500 {
			account, from, until := accounts[random.IntN(3)], moment(), moment()
			want, whole := map[string]policy.Tally{}, policy.Amount(0)
			for _, e := range entries {
				debited := slices.ContainsFunc(e.Accounts, func(d ledger.Debit) bool { return d.Account == account })
				if !debited || e.State == ledger.Released || e.At.Before(from) || !e.At.Before(until) {
					continue
				}
				for _, l := range e.Lines {
					if whole += l.Amount - l.Refunded; l.Model != "" {
						want[l.Model] = want[l.Model].Plus(policy.Tally{
							Money: map[string]policy.Amount{l.Currency: l.Amount - l.Refunded}, Calls: max(l.Calls, 1),
						})
					}
				}
			}
			if got := tx.UsageByModel(account, from, until); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s from %v until %v: got %v, want %v", account, from, until, got, want)
			}
			money := tx.Usage(ledger.Scope{Debit: ledger.Debit{Account: account}},
				policy.Meter{From: from.UnixNano(), Until: until.UnixNano()}).Money
			if money["USD"]+money["EUR"] != whole {
				t.Fatalf("%s has used %v, and its lines add up to %s", account, money, whole)
			}
		}
	})
	if _, err := ledger.Verify(t.Context(), store, scratchStore(t), nil); err != nil {
		t.Error(err)
	}
}

// BenchmarkUsageByModel reads one day of 20 models from a ledger that has a settled lease for every ten seconds.
func BenchmarkUsageByModel(b *testing.B) {
	const batch = 5000
	for _, size := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			store, now := scratchStore(b), time.Unix(1_900_000_000, 0)
			for range size / batch {
				write(b, store, func(tx *ledger.Tx) {
					for i := range batch {
						now = now.Add(10 * time.Second)
						tx.Append(ledger.Event{Entry: &ledger.Entry{
							ID: tx.NextID("pay"), ToolUseID: tx.NextID("call"), State: ledger.Executed, At: now,
							Accounts: []ledger.Debit{{Account: "policy"}},
							Lines: []ledger.Line{
								{Intent: policy.Intent{Amount: 1, Currency: "USD", Model: fmt.Sprint("model-", i%20)}},
							},
						}})
					}
				})
			}
			for b.Loop() {
				used, err := ledger.View(b.Context(), store, func(tx *ledger.Tx) (map[string]policy.Tally, error) {
					return tx.UsageByModel("policy", now.Add(-24*time.Hour), now), nil
				})
				if err != nil || used["model-0"].Calls != 432 {
					b.Fatal(used, err)
				}
			}
		})
	}
}
