// Package machines gives the list prices of clouds' machines. The table is text that is searched when a price is
// needed, so it costs a program nothing at its start. The command in tools/machines writes it.
package machines

import (
	_ "embed"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// table has a paragraph for each cloud. Its first line is "CLOUD REGION DATE SOURCE", and each other line is
// "TYPE PRICE", with the type in lower case and the price in US dollars for an hour.
//
//go:embed prices.txt
var table string

// Currency is the currency of all the prices.
const Currency = "USD"

// Price is what one machine costs for an hour on demand, in one region and on one date.
type Price struct {
	Hourly       policy.Amount
	Region, Date string
}

// Clouds lists the clouds that have prices.
func Clouds() (names []string) {
	for paragraph := range strings.SplitSeq(table, "\n\n") {
		name, _, _ := strings.Cut(paragraph, " ")
		names = append(names, name)
	}
	return names
}

// Find gives the price of a type of machine, whose name may be in any case.
func Find(cloud, machine string) (p Price, found bool) {
	for paragraph := range strings.SplitSeq(table, "\n\n") {
		if !strings.HasPrefix(paragraph, cloud+" ") {
			continue
		}
		_, row, _ := strings.Cut(paragraph, "\n"+strings.ToLower(machine)+" ")
		price, _, _ := strings.Cut(row, "\n")
		hourly, err := policy.ParseAmount(price)
		head := strings.SplitN(paragraph, " ", 4)
		return Price{hourly, head[1], head[2]}, err == nil && !strings.Contains(machine, "\n")
	}
	return p, false
}
