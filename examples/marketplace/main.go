// Command marketplace shows agents trading on a workspace's pool: check, claim, spend, and refund when a seller does
// not deliver. It moves no money, and its ledger lasts only as long as it runs.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
)

type listing struct {
	id, seller string
	price      policy.Amount
	delivers   bool
}

func main() {
	home, err := os.MkdirTemp("", "marketplace")
	if err == nil {
		err = errors.Join(run(context.Background(), home), os.RemoveAll(home))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, home string) error {
	if err := guard.Create(home, false); err != nil {
		return err
	}
	g := guard.Open(home, guard.Options{Policies: guard.Fixed(policy.Set{
		Root:       policy.Policy{Currency: "USD"},
		Workspaces: map[string]policy.Policy{"research": {}},
		Agents:     map[string]policy.Policy{"scout": {Workspace: "research"}, "analyst": {Workspace: "research"}},
	})})
	for _, pool := range []guard.Pool{
		{Workspace: "research", Amount: 100 * policy.Unit},
		{Workspace: "research", Agent: "scout", Amount: 70 * policy.Unit},
	} {
		if _, err := g.SetPool(ctx, pool); err != nil {
			return err
		}
	}

	for _, step := range []struct {
		agent string
		listing
	}{
		{"scout", listing{"dataset", "data.example", 60 * policy.Unit, true}},
		{"analyst", listing{"report", "flaky.example", 30 * policy.Unit, false}},
		{"analyst", listing{"survey", "data.example", 50 * policy.Unit, true}},
	} {
		outcome, err := trade(ctx, g, step.agent, step.listing)
		if err != nil {
			return err
		}
		fmt.Printf("%s, %s for %s: %s\n", step.agent, step.id, step.price.In("USD"), outcome)
	}

	status, err := g.Status(ctx, guard.StatusQuery{})
	for _, l := range status.Limits {
		fmt.Printf("%s has %s of %s left\n", l.Account, l.Remaining, l.Max)
	}
	return err
}

func trade(ctx context.Context, g *guard.Guard, agent string, l listing) (outcome string, err error) {
	req := guard.Request{
		Call:    guard.Call{ID: agent + "-" + l.id, Caller: guard.Caller{Agent: agent}},
		Intents: []policy.Intent{{Amount: l.price, Merchant: l.seller, Key: l.id}},
	}
	// Checking first only saves a claim that would be of no use. Execute checks again.
	d := g.Check(ctx, req)
	if d.Verdict != guard.Authorized {
		return "not bought, " + string(d.Code), nil
	}
	if _, err := g.TakeClaim(ctx, "listing:"+l.id, agent+" is buying it", time.Minute); err != nil {
		return "", err
	}
	defer func() {
		_, dropErr := g.DropClaim(ctx, "listing:"+l.id)
		err = errors.Join(err, dropErr)
	}()

	if err := g.Execute(ctx, req, func(context.Context) error { return nil /* pay the seller here */ }); err != nil {
		return "", err
	}
	if l.delivers {
		return "delivered", nil
	}
	_, err = g.Refund(ctx, req.ID, 0)
	return "not delivered, refunded", err
}
