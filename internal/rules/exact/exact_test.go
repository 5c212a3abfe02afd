package exact

import (
	"fmt"
	"strings"
	"testing"

	"github.com/expr-lang/expr"
)

func env(name string) any {
	switch name {
	case "input":
		return FromJSON(
			[]byte(`{"price": 19.99, "text": "12.50", "name": " Ada ", "none": null, "in": 1, "twice": 5, "twice": 9,
			"items": [{"price": "0.1", "n": 3}, {"price": 0.2}], "json": "{\"a\": [7]}", "broken": "{\"a\":", "yes": "true"}`))
	case "part":
		return Prefix{Word("a"), Word("true")}
	}
	return Unknown{Written: []string{"3", "40", "x"}}
}

func scope() Scope { return Scope{"input": nil, "u": nil, "part": nil} }

func show(v any, err error) string {
	switch s, textErr := Text(v); {
	case err != nil:
		return "error"
	case v == nil:
		return "absent"
	case isUnknown(v):
		return "unknown"
	case textErr != nil:
		return "other"
	default:
		return s
	}
}

func cases() map[string][]string {
	return map[string][]string{
		"1999": {"int(19.99 * 100)", "int(input.price * 100)"},
		"true": {
			"0.1 + 0.2 == 0.3", "1 / 3 * 3 == 1", "input.text == 12.5", "'9' < '10'", "u || true", "input.none == nil",
			"!input.none", "'a' in part", "part[1]", "any([u, true], #)", "input.in == 1", "'price' in input",
		},
		"false": {"u && false", "all([u, false], #)", "input.none contains 'a'",
			"9007199254740993 == 9007199254740992", "'none' in input"},
		"13.5": {"input.text + '1'"},
		"0.5":  {"sum(input.items, .price * (.n ?? 1))", "2 ** -1"},
		"7": {"input.json.a[0]", "input?.json?.a?.[-1]", "input.a.b.c ?? 7",
			"either(nil, '7', 7.0)", "hex('0x07')", "hex('1E1') - 474"},
		"100000000000000000001": {"100_000_000_000_000_000_000 + 1"},
		"absent":                {"input.none", "input.price.value", "lower(input.none)", "input.items[2]"},
		"unknown": {"u ?? 5", "u == nil", "!u", "u ? 1 : 2", "u.a", "input.none * 2", "input.none > 2",
			"sum(input.items, .n)", "input.twice", "input.broken.a",
			"input.yes == true", "1 == true", "'b' in part", "len(part)", "part[2]", "last(part)",
			"count([u, true], #)", "len(filter([1, u], # > 0))", "max(1, u)", "either(1, 2)", "atLeast(5)", "hex(u)",
			"[u] == [1]"},
		"error": {"1 / 0", "input.name * 2", "10 ** 100000", "9 ** 999 * 9 ** 999", "1 && true", "'a' < 1", "hex('0x')",
			"hex('-1')", "hex('1_0')",
			"let a = split('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa', ''); map(a, map(a, map(a, map(a, " +
				"map(a, 1)))))",
			"let a = 'aaaaaaaaaaaaaaaa'; let b = replace(a, 'a', a); let c = replace(b, 'a', b); " +
				"let d = replace(c, 'a', c); d",
			"let a = [1, 1];" + strings.Repeat("let a = [a, a];", 60) + "a == a"},
	}
}

func TestEval(t *testing.T) {
	for want, sources := range cases() {
		for _, source := range sources {
			template, err := ParseTemplate("${"+source+"}", scope())
			if err != nil {
				t.Errorf("%s: %v", source, err)
			} else if got := show(template.Eval(env)); got != want {
				t.Errorf("%s = %s, want %s", source, got, want)
			}
		}
	}
}

func TestAgreesWithExpr(t *testing.T) {
	for source := range strings.SplitSeq(
		`1 + 2 * 3 - 4|(1 + 2) * 3|2 ** 3 ** 2|-2 ** 2|10 - 4 - 3|7 / 2|-7 % 3|not true or true|!(1 < 2) and false|1 <= 1|2 >= 3|`+
			`1 < 2 ? "a" : "b"|false ? 1 : true ? 2 : 3|let x = 2; let y = x * x; y + x|if 1 > 2 { "a" } else if true { "b" } else { "c" }|(nil ?? 2) + 1|2 * nil ?? 3|`+
			`2 in [1, 2]|"b" not in ["a"]|"a" in {a: 1}|"abc" contains "b"|"abc" not startsWith "b"|"abc" endsWith "c"|"a1" matches "^[a-z]\\d$"|"a" + 'b'|"a" < "b"|`+
			`len("héé")|len([1, 2])|upper("a") + lower("B")|trim("  a ")|trim("_a_", "_")|trimPrefix("$5x", "$")|trimSuffix("a.b", ".b")|replace("a,b", ",", "")|`+
			`join(split("a,b", ","), "-")|indexOf("abc", "c")|hasPrefix("ab", "a")|hasSuffix("ab", "a")|"hello"[1:3]|[1, 2, 3][1:][0]|[1, 2, 3][:-1][-1]|`+
			`int(-2.5)|ceil(2.25)|ceil(-2.25)|floor(-2.25)|round(2.5)|round(-2.5)|round(2.25)|abs(-3)|float("1.5")|string(12) + "a"|min(3, 1, 2)|max([1, 5], 2)|`+
			`sum([1, 2])|sum([{a: 1}, {a: 2}], .a)|map([1, 2], # * #index)[1]|filter([1, 2, 3], {# > 1})[0]|any([1], # > 1)|all([], false)|none([1], # > 1)|`+
			`count([1, 2, 3], # > 1)|find([1, 2, 3], # > 1)|first([4, 5])|last([4, 5])|get({a: 1}, "a")|keys({a: 1})[0]|values({a: 1})[0]|type("a")|type([1])|`+
			`fromJSON('{"a":2}').a|[1, 2] == [1, 2]|{a: 1} != {a: 2}|1 /* one */ + 1`, "|") {
		want, err := expr.Eval(source, nil)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		template, err := ParseTemplate("${"+source+"}", nil)
		if got := show(template.Eval(nil)); err != nil || got != fmt.Sprint(want) {
			t.Errorf("%s = %s (%v), want %v", source, got, err, want)
		}
	}
}

func TestTemplates(t *testing.T) {
	for source, want := range map[string]string{
		"a${1 + 1}b${'}'}":                 "a2b}",
		"$${a} $5":                         "${a} $5",
		"${input.name | trim() | lower()}": "ada",
		"id-${input.none}":                 "absent",
		"${input.none}${u}":                "unknown",
	} {
		template, err := ParseTemplate(source, scope())
		if got := show(template.Eval(env)); err != nil || got != want {
			t.Errorf("%s = %s (%v), want %s", source, got, err, want)
		}
	}
}

func TestFloor(t *testing.T) {
	for source, want := range map[string]string{
		"u * 2": "80", "input.twice": "9", "either(1, 7)": "7", "sum(input.items, .n)": "3", "input.none * 2": "absent",
		"atLeast(input.price)": "19.99", "atLeast(u * 2)": "80", "atLeast(input.none)": "absent",
		"atLeast(input.items)": "absent",
	} {
		template, err := ParseTemplate("${"+source+"}", scope())
		if got := show(template.Floor(env), err); got != want {
			t.Errorf("floor of %s = %s, want %s", source, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string]string{
		"inptu.a": `did you mean "input"?`, "lowr(input)": `did you mean "lower"?`, "now()": "no function",
		"len()": "cannot take 0", "input.a = 1": "==",
		"input.a ?? 1 * 2": "brackets", "#": "only inside", "input.a.lower()": "no methods",
		"'a' matches '('": "missing closing", "1 +": "ends too early",
		"input.a == null": "write nil", "${input.a}": "leave out", "'a": "not terminated",
		strings.Repeat("(", 500): "nested", "1 not == 2": "unexpected",
	} {
		if _, err := ParseCondition(source, scope()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", source, err, want)
		}
	}
}

// FuzzEval holds that nothing panics, and that an answer which is known stays the same whatever the unknown value
// really is.
func FuzzEval(f *testing.F) {
	for want, sources := range cases() {
		for _, source := range sources {
			if want != "error" {
				f.Add(source, `[1, "a"]`)
				f.Add(source, `3`)
			}
		}
	}
	f.Fuzz(func(t *testing.T, source, actual string) {
		template, err := ParseTemplate("${"+source+"}", scope())
		if err != nil {
			return
		}
		template.Floor(env)
		blind := show(template.Eval(env))
		seeing := show(template.Eval(func(name string) any {
			if name == "u" {
				return FromJSON([]byte(actual))
			}
			return env(name)
		}))
		if blind != "unknown" && blind != "error" && seeing != "error" && seeing != "unknown" && blind != seeing {
			t.Errorf("%s is %s, but %s when u is %s", source, blind, seeing, actual)
		}
	})
}
