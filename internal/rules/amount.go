package rules

import (
	"errors"
	"math/big"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/rules/exact"
)

// Amount gives the value of an amount, rounded up to a millionth. Its errors never quote the value.
func Amount(value any, minor bool) (policy.Amount, error) {
	n, ok := exact.Number(value)
	switch {
	case !ok:
		return 0, errors.New("the amount is not a number: write digits and a point only, as in 1250.50")
	case n.Sign() <= 0:
		return 0, errors.New("the amount is zero or negative: write one above zero")
	case minor && !n.IsInt():
		return 0, errors.New("the amount counts minor units, such as cents: write a whole number")
	}
	millionths, rest := new(big.Int).QuoRem(new(big.Int).Mul(n.Num(), big.NewInt(int64(policy.Unit))), n.Denom(),
		new(big.Int))
	a, err := policy.ParseAmount(millionths.Add(millionths, big.NewInt(int64(rest.Sign()))).String() + "e-6")
	if err != nil {
		return 0, errors.New("the amount is too large: check its unit")
	}
	return a, nil
}
