package exact

import (
	"math/big"
	"strconv"
	"strings"
)

const (
	outOfRange = "a number is out of range"
	byZero     = "division by zero"
)

// equal gives true, false or Unknown.
func equal(a, b any) any {
	switch {
	case isUnknown(a) || isUnknown(b):
		return Unknown{}
	case a == nil || b == nil:
		return a == nil && b == nil
	}
	flag, ok := b.(bool)
	if ok {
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
	x, ok := Number(a)
	if ok {
		y, ok := Number(b)
		return ok && x.Cmp(y) == 0
	}
	left, _ := str(a)
	right, ok := str(b)
	return ok && left == right
}

// equalBool returns Unknown for "true", "yes" or 1, because only some tools read those as a bool.
func equalBool(flag bool, v any) any {
	other, ok := v.(bool)
	if ok {
		return flag == other
	}
	w, ok := v.(Word)
	if ok && (w == "true" || w == "false") {
		return string(w) == strconv.FormatBool(flag)
	}
	_, err := Text(v)
	if err == nil {
		return Unknown{}
	}
	return false
}

func equalLists(a []any, other any) any {
	if isIncomplete(other) {
		return Unknown{}
	}
	b, ok := other.([]any)
	if !ok || len(a) != len(b) {
		return false
	}
	var result any = true
	for i := range a {
		same := equal(a[i], b[i])
		if same == false {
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

func within(v, in any) any {
	var result any = false
	var list []any
	switch in := in.(type) {
	case nil:
	case Unknown:
		return Unknown{}
	case Object:
		name, _ := Text(v)
		field, ok := in.Fields[name]
		if isUnknown(v) || isUnknown(field) || !ok && in.Open {
			return Unknown{}
		}
		return field != nil
	case Prefix:
		list, result = in, Unknown{}
	case []any:
		list = in
	default:
		panic(failure{mistyped(in, "a list or an object")})
	}
	for _, item := range list {
		same := equal(v, item)
		if same == true {
			return true
		} else if same != false {
			result = same
		}
	}
	return result
}

func arithmetic(op string, a, b any) any {
	if a == nil || b == nil || isUnknown(a) || isUnknown(b) {
		return Unknown{}
	}
	x, okA := Number(a)
	y, okB := Number(b)
	if okA && okB {
		if isOrder(op) {
			return ordered(op, x.Cmp(y))
		}
		return calculate(op, x, y)
	}
	s, textA := str(a)
	t, textB := str(b)
	switch {
	case textA && textB && op == "+":
		return s + t
	case textA && textB && isOrder(op) && !okA && !okB:
		return ordered(op, strings.Compare(s, t))
	case okA:
		a = b
	}
	panic(failure{mistyped(a, "a number")})
}

func ordered(op string, sign int) bool {
	return sign < 0 && op[0] == '<' || sign > 0 && op[0] == '>' || sign == 0 && len(op) == 2
}

func calculate(op string, x, y *big.Rat) any {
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
			fail(byZero)
		}
		z.Quo(x, y)
		if op == "%" {
			z.Sub(x, z.Mul(round("int", z), y))
		}
	case "**":
		return power(x, y)
	}
	if z.Num().BitLen() > maxBits || z.Denom().BitLen() > maxBits {
		fail(outOfRange)
	}
	return z
}

func power(x, y *big.Rat) any {
	n, whole := integer(y)
	size := max(n, -n)
	switch {
	case !whole:
		fail("a power must be a whole number")
	case size > maxBits/max(x.Num().BitLen(), x.Denom().BitLen()):
		fail(outOfRange)
	case n < 0 && x.Sign() == 0:
		fail(byZero)
	}
	e := big.NewInt(int64(size))
	z := new(big.Rat).SetFrac(new(big.Int).Exp(x.Num(), e, nil), new(big.Int).Exp(x.Denom(), e, nil))
	if n < 0 {
		z.Inv(z)
	}
	return z
}

// round implements the functions ceil, floor, int (toward zero) and round (halves away from zero).
func round(mode string, x *big.Rat) *big.Rat {
	whole, rest := new(big.Int).QuoRem(x.Num(), x.Denom(), new(big.Int))
	sign := rest.Sign()
	if mode == "ceil" && sign > 0 || mode == "floor" && sign < 0 ||
		mode == "round" && rest.Lsh(rest, 1).CmpAbs(x.Denom()) >= 0 {
		whole.Add(whole, big.NewInt(int64(sign)))
	}
	return new(big.Rat).SetInt(whole)
}
