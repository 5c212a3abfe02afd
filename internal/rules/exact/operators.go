package exact

import (
	"errors"
	"math/big"
	"strconv"
	"strings"
)

var (
	errRange = errors.New("a number is out of range")
	errZero  = errors.New("division by zero")
)

// equal gives true, false or Unknown.
func equal(a, b any) any {
	switch {
	case isUnknown(a) || isUnknown(b):
		return Unknown{}
	case a == nil || b == nil:
		return a == nil && b == nil
	}
	if flag, ok := b.(bool); ok {
		return equalBool(flag, a)
	}
	switch a := a.(type) {
	case bool:
		return equalBool(a, b)
	case Prefix:
		return Unknown{}
	case []any:
		return equalLists(a, b)
	case Object:
		return equalObjects(a, b)
	}
	if x, ok := Number(a); ok {
		y, ok := Number(b)
		return ok && x.Cmp(y) == 0
	}
	x, _ := str(a)
	y, ok := str(b)
	return ok && x == y
}

// equalBool leaves "true", "yes" and 1 undecided against a bool: some tools read them as one and some do not.
func equalBool(flag bool, v any) any {
	if other, ok := v.(bool); ok {
		return flag == other
	}
	if w, ok := v.(Word); ok && (w == "true" || w == "false") {
		return string(w) == strconv.FormatBool(flag)
	}
	if _, err := Text(v); err == nil {
		return Unknown{}
	}
	return false
}

func equalLists(a []any, other any) any {
	if _, partial := other.(Prefix); partial {
		return Unknown{}
	}
	b, ok := other.([]any)
	if !ok || len(a) != len(b) {
		return false
	}
	var result any = true
	for i := range a {
		if same := equal(a[i], b[i]); same == false {
			return false
		} else if same != true {
			result = same
		}
	}
	return result
}

func equalObjects(a Object, other any) any {
	b, ok := other.(Object)
	switch {
	case ok && (a.Open || b.Open):
		return Unknown{}
	case !ok || len(a.Fields) != len(b.Fields):
		return false
	}
	var left, right []any
	for name, v := range a.Fields {
		left, right = append(left, v), append(right, b.Fields[name])
	}
	return equalLists(left, right)
}

func within(v, in any) (any, error) {
	var result any = false
	var list []any
	switch in := in.(type) {
	case nil:
	case Unknown:
		return Unknown{}, nil
	case Object:
		name, _ := Text(v)
		field, ok := in.Fields[name]
		if isUnknown(v) || isUnknown(field) || !ok && in.Open {
			return Unknown{}, nil
		}
		return field != nil, nil
	case Prefix:
		list, result = in, Unknown{}
	case []any:
		list = in
	default:
		return nil, mistyped(in, "a list or an object")
	}
	for _, item := range list {
		if same := equal(v, item); same == true {
			return true, nil
		} else if same != false {
			result = same
		}
	}
	return result, nil
}

func arithmetic(op string, a, b any) (any, error) {
	if a == nil || b == nil || isUnknown(a) || isUnknown(b) {
		return Unknown{}, nil
	}
	x, okA := Number(a)
	y, okB := Number(b)
	if okA && okB {
		if isOrder(op) {
			return ordered(op, x.Cmp(y)), nil
		}
		return calculate(op, x, y)
	}
	s, textA := str(a)
	t, textB := str(b)
	switch {
	case textA && textB && op == "+":
		return s + t, nil
	case textA && textB && isOrder(op) && !okA && !okB:
		return ordered(op, strings.Compare(s, t)), nil
	case okA:
		a = b
	}
	return nil, mistyped(a, "a number")
}

func ordered(op string, sign int) bool {
	return sign < 0 && op[0] == '<' || sign > 0 && op[0] == '>' || sign == 0 && len(op) == 2
}

func calculate(op string, x, y *big.Rat) (any, error) {
	z := new(big.Rat)
	switch op {
	case "+":
		z.Add(x, y)
	case "-":
		z.Sub(x, y)
	case "*":
		z.Mul(x, y)
	case "/", "%":
		if y.Sign() == 0 {
			return nil, errZero
		}
		if z.Quo(x, y); op == "%" {
			z.Sub(x, z.Mul(round("int", z), y))
		}
	case "**":
		return power(x, y)
	}
	if z.Num().BitLen() > maxBits || z.Denom().BitLen() > maxBits {
		return nil, errRange
	}
	return z, nil
}

func power(x, y *big.Rat) (any, error) {
	n, whole := integer(y)
	size := max(n, -n)
	switch {
	case !whole:
		return nil, errors.New("a power must be a whole number")
	case size > maxBits/max(x.Num().BitLen(), x.Denom().BitLen()):
		return nil, errRange
	case n < 0 && x.Sign() == 0:
		return nil, errZero
	}
	e := big.NewInt(int64(size))
	z := new(big.Rat).SetFrac(new(big.Int).Exp(x.Num(), e, nil), new(big.Int).Exp(x.Denom(), e, nil))
	if n < 0 {
		z.Inv(z)
	}
	return z, nil
}

// round rounds as the function of that name does: "int" toward zero, "round" half away from it.
func round(mode string, x *big.Rat) *big.Rat {
	whole, rest := new(big.Int).QuoRem(x.Num(), x.Denom(), new(big.Int))
	sign := rest.Sign()
	if mode == "ceil" && sign > 0 || mode == "floor" && sign < 0 || mode == "round" && rest.Lsh(rest, 1).CmpAbs(x.Denom()) >= 0 {
		whole.Add(whole, big.NewInt(int64(sign)))
	}
	return new(big.Rat).SetInt(whole)
}
