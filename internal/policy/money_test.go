package policy_test

import (
	"math/big"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

func TestAmounts(t *testing.T) {
	for text, want := range map[string]string{
		"19.99": "19.99", "0.5": "0.50", "5": "5.00", "010": "10.00", "0.005": "0.005", "0.0000001": "0.000001",
		"1e3": "1000.00", "1e12": "1000000000000.00",
		"-1": "", "0x10": "", "1/2": "", "1_0": "", "1 0": "", "1,000": "", "": "", "NaN": "", "$5": "",
		"1000000000000.000001": "", "18446744073709551617": "", "1e999999999": "",
	} {
		if a, err := policy.ParseAmount(text); (err != nil) != (want == "") || err == nil && a.String() != want {
			t.Errorf("%q: got %s, %v; want %q", text, a, err, want)
		}
	}
	if got := (500 * policy.Unit).In("JPY") + ", " + policy.Unit.In("KWD"); got != "500 JPY, 1.000 KWD" {
		t.Error(got)
	}
}

func TestSpans(t *testing.T) {
	for text, want := range map[string]string{
		"90s": "1m30s", "24h": "24h", "7d": "7d", "1d12h": "36h", "10m": "10m", "0s": "", "0d": "", "-1h": "", "": "",
		"5": "", "1y": "", "99999d": "",
	} {
		if s, err := policy.ParseSpan(text); (err != nil) != (want == "") || err == nil && s.String() != want {
			t.Errorf("%q: got %s, %v; want %q", text, s, err, want)
		}
	}
}

// An amount is never less than its text, nor a millionth more, and reads back from its own text.
func FuzzParseAmount(f *testing.F) {
	for _, seed := range []string{"19.99", "0.0000001", "1e12", "-0", "1e-99", ".5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := policy.ParseAmount(text)
		if err != nil {
			return
		}
		exact, ok := new(big.Rat).SetString(text)
		if !ok || big.NewRat(int64(a), 1e6).Cmp(exact) < 0 || big.NewRat(int64(a)-1, 1e6).Cmp(exact) >= 0 {
			t.Fatalf("%q read as %s", text, a)
		}
		if again, err := policy.ParseAmount(a.String()); again != a || err != nil {
			t.Fatalf("%s read back as %s, %v", a, again, err)
		}
	})
}

func TestASumIsRoundedToTheCentButNeverToNothing(t *testing.T) {
	for exact, want := range map[policy.Amount]string{
		0: "0.00 USD", 4: "0.000004 USD", 9_999: "0.009999 USD", 14_999: "0.01 USD", 995_000: "1.00 USD",
		1_500_000: "2 JPY", 400_000: "0.4 JPY", 1_234_400: "1.234 KWD", 14_900: "0.0149 BTC",
	} {
		got := exact.Rounded(want[len(want)-3:])
		if got != want {
			t.Errorf("%s reads as %s, want %s", exact, got, want)
		}
	}
}
