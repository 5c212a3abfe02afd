package guard_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
)

// scratchGuard allows 20 USD a day, in a home that the returned function deletes.
func scratchGuard() (*guard.Guard, func()) {
	home, err := os.MkdirTemp("", "vaduno")
	if err == nil {
		err = guard.Create(home, false)
	}
	if err != nil {
		log.Fatal(err)
	}
	daily := policy.Limit{Amount: new(20 * policy.Unit), Per: "24h"}
	policies := policy.Set{Root: policy.Policy{Currency: "USD", Limits: []policy.Limit{daily}}}
	return guard.Open(home, guard.Options{Policies: guard.Fixed(policies)}), func() { _ = os.RemoveAll(home) }
}

func ExampleGuard_Execute() {
	g, done := scratchGuard()
	defer done()

	req := guard.Request{Intents: []policy.Intent{{Amount: 15 * policy.Unit, Merchant: "shop.example"}}}
	for range 2 {
		err := g.Execute(context.Background(), req, func(context.Context) error {
			fmt.Println("paying")
			return nil
		})
		if denial, ok := errors.AsType[*guard.Denial](err); ok {
			fmt.Println("denied:", denial.Code)
		}
	}
	// Output:
	// paying
	// denied: BUDGET_EXCEEDED
}

func ExampleGuard_Authorize() {
	g, done := scratchGuard()
	defer done()
	ctx := context.Background()

	call := guard.Call{ID: "call-1"}
	d := g.Authorize(ctx, guard.Request{
		Call: call, Intents: []policy.Intent{{Amount: 5 * policy.Unit, Key: "order-7"}},
	})
	fmt.Println(d.Verdict)

	// Pay here. Any process may settle, by the call's id.
	receipt, err := g.Settle(ctx, guard.Settlement{Call: call, Outcome: guard.Executed})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(receipt.Entry.State, receipt.Entry.Amount)
	// Output:
	// authorized
	// executed 5.00
}

func ExampleGuard_Subscribe() {
	g, done := scratchGuard()
	defer done()
	ctx := context.Background()

	req := guard.Request{Intents: []policy.Intent{{Amount: 5 * policy.Unit}}}
	if err := g.Execute(ctx, req, func(context.Context) error { return nil }); err != nil {
		fmt.Println(err)
		return
	}
	for event, err := range g.Subscribe(ctx, 0) {
		if err != nil {
			fmt.Println(err)
			return
		}
		if event.Entry != nil {
			fmt.Println(event.Kind, event.Entry.Amount)
		}
		if event.Kind == "entry.executed" {
			return
		}
	}
	// Output:
	// entry.held 5.00
	// entry.executed 5.00
}
