package doctor

import (
	"context"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// oldTable is the age in days at which a price table is likely to lack models that are in use.
const oldTable = 30

// prices reports the age of the price table. That is the age of the older of its two sources.
func (e *exam) prices(ctx context.Context, home string) {
	if _, err := meterctl.Server(); err != nil {
		return // Without a meter, no table is in use.
	}
	update := "vaduno-hook meter update --home " + text.Quote(home)
	out, err := meterctl.Ask(ctx, "meter", "dates", "--home", home)
	var day time.Time
	if err == nil {
		prices, catalog, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
		day, err = time.Parse(time.DateOnly, min(prices, catalog))
	}
	if err != nil {
		problem, _ := split(err)
		e.Add(host.Fault, "prices", update, "The price table failed its check: %s", problem)
		return
	}
	const age = "The price table is of %s. Its age in days is %d."
	days := max(int(time.Since(day).Hours())/24, 0)
	if days < oldTable {
		e.Add(host.OK, "prices", "", age, day.Format(time.DateOnly), days)
		return
	}
	e.Add(host.Note, "prices", update, age+" Newer models have guessed prices, and a rise in price is not counted.",
		day.Format(time.DateOnly), days)
}
