package shell

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// Args are a program's arguments, sorted into options and operands.
// Wherever a function here takes several option names, they are one string with spaces between them.
type Args struct {
	Options  []Option
	Operands []Word
}

// An Option is one option as written, such as "-o" or "--output". Its Value is empty if it takes none.
type Option struct {
	Name  string
	Value Word
}

// ReadArgs reads arguments as GNU getopt does: options may stand anywhere before "--".
// valued lists the options that take a value.
func ReadArgs(words []Word, valued string) (a Args) {
	for len(words) > 0 {
		switch {
		case words[0].Text == "--":
			a.Operands = append(a.Operands, words[1:]...)
			return a
		case isOption(words[0]):
			words = a.readOption(words, valued)
		default:
			a.Operands, words = append(a.Operands, words[0]), words[1:]
		}
	}
	return a
}

// readLeading reads arguments as POSIX getopt does: the first operand ends the options.
func readLeading(words []Word, valued string) Args { return readUntil(words, valued, "") }

// readUntil is readLeading for a program at which the options in final also end the options, as -m does for python.
func readUntil(words []Word, valued, final string) (a Args) {
	for ended := false; !ended && len(words) > 0 && isOption(words[0]); {
		n := len(a.Options)
		words = a.readOption(words, valued)
		ended = Args{Options: a.Options[n:]}.Has("-- " + final)
	}
	a.Operands = words
	return a
}

// skipOptions returns the words after the leading options.
func skipOptions(words []Word, valued string) []Word { return readLeading(words, valued).Operands }

// completions gives the options that an abbreviated name may stand for. A full name stands only for itself.
func completions(name, options string) (found []string) {
	for option := range strings.SplitSeq(options, " ") {
		if option == name {
			return []string{option}
		}
		if strings.HasPrefix(option, name) {
			found = append(found, option)
		}
	}
	return found
}

func isOption(w Word) bool { return len(w.Text) > 1 && w.Text[0] == '-' }

// readOption adds the option, or the bundle of short options, that words start with. It returns the remaining words.
func (a *Args) readOption(words []Word, valued string) []Word {
	w, rest := words[0], words[1:]
	add := func(name string, value Word) []Word {
		a.Options = append(a.Options, Option{name, value})
		return rest
	}
	takeNext := func(name string) []Word {
		if len(rest) == 0 {
			return add(name, Word{})
		}
		return add(name, rest[0])[1:]
	}
	name, value, attached := w.Cut()
	switch long := strings.HasPrefix(name, "--"); {
	case text.Among(w.Text, valued):
		return takeNext(w.Text)
	case long, attached && len(name) > len("-x") && text.Among(name, valued):
		return add(name, value)
	}
	const longestBundle = 32
	for i, r := range w.Text[1:min(len(w.Text), longestBundle)] {
		name := "-" + string(r)
		switch {
		case !text.Among(name, valued):
			add(name, Word{})
		case i+2 < len(w.Text):
			return add(name, w.From(i+2))
		default:
			return takeNext(name)
		}
	}
	return rest
}

// Has reports whether any of the named options is given.
func (a Args) Has(names string) bool {
	return slices.ContainsFunc(a.Options, func(o Option) bool { return text.Among(o.Name, names) })
}

// Values returns every value of the named options, in order.
func (a Args) Values(names string) (values []Word) {
	for _, o := range a.Options {
		if text.Among(o.Name, names) {
			values = append(values, o.Value)
		}
	}
	return values
}

// last returns the last value of the named options.
func (a Args) last(names string) (value Word, ok bool) {
	values := a.Values(names)
	if len(values) > 0 {
		return values[len(values)-1], true
	}
	return Word{}, false
}

// Operand returns the text of operand i, or "" if there are fewer operands.
func (a Args) Operand(i int) string {
	if i < len(a.Operands) {
		return a.Operands[i].Text
	}
	return ""
}

// Rest returns the operands after the first, which is usually a subcommand.
func (a Args) Rest() []Word { return a.Operands[min(1, len(a.Operands)):] }
