package word

import "testing"

func TestAHoleMayFitAPatternAndOnlyAStarIsSureToCoverIt(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		is, mayBe     bool
	}{
		{"pay", "pay", true, true},
		{"p?y*", "payment", true, true},
		{"pay*", "pay" + Hole, true, true},
		{"pay?", "pay" + Hole, false, true},
		{"payment", "p" + Hole + "t", false, true},
		{"payment", "s" + Hole, false, false},
	} {
		if is, mayBe := Is(c.pattern, c.text), MayBe(c.pattern, c.text); is != c.is || mayBe != c.mayBe {
			t.Errorf("%q against %q: Is gives %v, and MayBe %v", c.text, c.pattern, is, mayBe)
		}
	}
}

func TestAValueIsKnownOnlyWhileItsWordsAgree(t *testing.T) {
	for second, want := range map[Word]State{
		{Text: "5"}: Known, {Text: "6"}: Unknown, {Text: Hole, Hint: "5"}: Unknown, {Text: "5", Glob: true}: Unknown,
	} {
		var v Value
		v.Add(Word{Text: "5"})
		v.Add(second)
		if v.State != want {
			t.Errorf("5 and then %+v give the state %v, want %v", second, v.State, want)
		}
	}
}
