package resolve

import (
	"fmt"
	"math/big"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/rules/exact"
	"github.com/vaduno/vaduno-hook/internal/rules/machines"
)

const billingGoesOn = "Billing goes on until the machine is stopped"

// priceMachines sets the money of a rule that starts machines: the list price for an hour, times their number and the
// assumed hours. If the line may change the type or the number, the sum for what it shows is the least that is
// reserved.
func (d *draft) priceMachines() {
	name, nameFixed := d.shown("machine.type")
	count, countFixed := d.shown("machine.count")
	machine, _ := exact.Text(name)
	price, listed := machines.Find(d.Cloud, machine)
	if !listed {
		d.unknown("the built-in prices lack this type of machine, or the line does not name one. "+billingGoesOn,
			askTheUser, true)
		return
	}
	number, isNumber := exact.Number(count)
	if !isNumber || !number.IsInt() || number.Sign() <= 0 {
		number, countFixed = big.NewRat(1, 1), countFixed && count == nil
	}
	hours, _ := exact.Number(d.Hours) // It was validated.
	total := big.NewRat(int64(price.Hourly), int64(policy.Unit))
	var err error
	d.Amount, err = rules.Amount(total.Mul(total, number).Mul(total, hours), false)
	if err != nil {
		d.deny(policy.InvalidAmount, "%v", err)
	}
	d.Currency = machines.Currency
	sum := fmt.Sprintf("%s × %s at %s an hour × %s hours is %s (list price in %s, %s). %s",
		number.RatString(), machine, price.Hourly.In(d.Currency), d.Hours, d.Amount.In(d.Currency), price.Region,
		price.Date, billingGoesOn)
	switch {
	case d.doubt != "" || d.repeats != "":
		d.unknown("the line does not fix how many machines it starts; "+sum, runDirectly, true)
	case !nameFixed || !countFixed:
		d.unknown("this may cost more than the line shows; "+sum,
			"Write the type and the number once, as literals"+d.quoting(), true)
	case d.OnUnknown != "estimate":
		d.ask("%s", sum)
	}
}

// shown gives a template's value. If that is unknown, it gives what the call wrote for it, and false.
func (d *draft) shown(key string) (value any, fixed bool) {
	value = d.value(key)
	_, unknown := value.(exact.Unknown)
	if unknown {
		return d.templates[key].Floor(d.env), false
	}
	return value, true
}
