package policy_test

import (
	"fmt"
	"log"
	"time"

	"github.com/vaduno/vaduno-hook/guard/policy"
)

func ExampleEvaluate() {
	price, err := policy.ParseAmount("7.50")
	if err != nil {
		log.Fatal(err)
	}
	daily := policy.Policy{Currency: "USD", Limits: []policy.Limit{{Amount: new(20 * policy.Unit), Per: "day"}}}
	intent, now := policy.Intent{Amount: price}, time.Now()

	usage := policy.Usage{Used: map[policy.Meter]policy.Tally{}}
	for _, meter := range daily.Meters(intent, now) {
		usage.Used[meter] = policy.Tally{Money: map[string]policy.Amount{"USD": 15 * policy.Unit}}
	}
	for _, finding := range policy.Evaluate(daily, intent, usage, now) {
		fmt.Printf("%s: %s\n", finding.Code, finding.Reason)
	}
	// Output: BUDGET_EXCEEDED: this needs 7.50 USD, but its limit of 20.00 USD per day has 15.00 USD used and 5.00 USD left
}
