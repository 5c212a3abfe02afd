package hooks_test

import (
	"context"
	"fmt"
	"os"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/hooks"
	"github.com/vaduno/vaduno-hook/resolve"
)

func Example() {
	home, err := os.MkdirTemp("", "vaduno")
	if err != nil || guard.Create(home, false) != nil {
		return
	}
	defer func() { _ = os.RemoveAll(home) }()

	twoADay := policy.Set{
		Root: policy.Policy{Currency: "USD", Limits: []policy.Limit{{Amount: new(2 * policy.Unit), Per: "day"}}},
	}
	h := hooks.Hooks{
		Guard: guard.Open(home, guard.Options{Policies: guard.Fixed(twoADay)}),
		// Rules from resolve.Parse fit here too.
		Resolver: hooks.ResolverFunc(func(c resolve.Call) ([]policy.Intent, error) {
			if c.Tool != "send_letter" {
				return nil, nil
			}
			return []policy.Intent{{Amount: policy.Unit * 3 / 2, Merchant: "post.example"}}, nil
		}),
	}

	ctx := context.Background()
	for i, tool := range []string{"read_file", "send_letter", "send_letter"} {
		call := hooks.Call{Call: resolve.Call{ID: fmt.Sprint(i), Tool: tool}}
		d := h.Decide(ctx, call)
		fmt.Printf("%s: %s [%s]\n", tool, d.Verdict, d.Code)
		if d.Verdict == guard.None || d.Verdict == guard.Authorized {
			// Run the tool here, and set call.Failed if it fails.
			if _, err := h.Settled(ctx, call); err != nil {
				fmt.Println(err)
			}
		}
	}
	// Output:
	// read_file: none []
	// send_letter: authorized []
	// send_letter: deny [BUDGET_EXCEEDED]
}
