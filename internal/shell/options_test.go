package shell

import (
	"fmt"
	"strings"
	"testing"
)

func TestReadingOptions(t *testing.T) {
	const valued = "-o --out -home"
	for _, c := range []struct{ line, anywhere, leading string }{
		{"-vo f a -x", "-v -o=f -x [a]", "-v -o=f [a -x]"},
		{"-vof --out g --out=h --new=i a", "-v -o=f --out=g --out=h --new=i [a]",
			"-v -o=f --out=g --out=h --new=i [a]"},
		{"-home=h -o=f", "-home=h -o==f []", "-home=h -o==f []"},
		{"-o -- -- -x", "-o=-- [-x]", "-o=-- -- [-x]"},
		{"- -o", "-o [-]", "[- -o]"},
	} {
		var words []Word
		for field := range strings.FieldsSeq(c.line) {
			words = append(words, Word{Text: field})
		}
		show := func(a Args) (s string) {
			for _, o := range a.Options {
				s += strings.TrimSuffix(o.Name+"="+o.Value.Text, "=") + " "
			}
			return s + fmt.Sprint(a.Operands)
		}
		if got := show(ReadArgs(words, valued)); got != c.anywhere {
			t.Errorf("ReadArgs(%s) = %s, want %s", c.line, got, c.anywhere)
		}
		if got := show(readLeading(words, valued)); got != c.leading {
			t.Errorf("readLeading(%s) = %s, want %s", c.line, got, c.leading)
		}
	}
}
