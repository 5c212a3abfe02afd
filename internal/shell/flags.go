package shell

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// This file reads the options of a rule's command. ReadArgs cannot do that, because it gives the one reading of a
// program whose options are all known. A rule declares only some, and the program's parser is unknown, so here a
// value is Known only if every common parser would agree on it.

func spelled(table map[string][]string, text string) bool {
	for _, spellings := range table {
		if slices.Contains(spellings, text) {
			return true
		}
	}
	return false
}

func (c Command) takesValue(option string) bool {
	return spelled(c.Flags, option) || slices.Contains(c.Valued, option) && !spelled(c.Switches, option)
}

// declares reports whether w is one of the command's Flags.
func (c Command) declares(w Word) bool {
	name, _, _ := w.Cut()
	return spelled(c.Flags, name)
}

// mayTakeValue reports whether w is an option that may take the next word as its value.
func (c Command) mayTakeValue(w Word) bool {
	return isOption(w) && w.Text != "--" && !strings.Contains(w.Text, "=") && !spelled(c.Switches, w.Text)
}

// onlyHelp reports whether args clearly ask for help, and give none of the command's Flags.
func (c Command) onlyHelp(args []Word) bool {
	if slices.ContainsFunc(args, c.declares) {
		return false
	}
	for i, w := range args {
		if w.Text == "--" || !w.Known() {
			return false
		}
		if slices.Contains(c.Help, w.Text) || c.Help == nil && w.Text == "--help" {
			return i == 0 || !c.mayTakeValue(args[i-1])
		}
	}
	return false
}

func (c Command) read(args []Word, subcommand []int, repeats, doubt string) (Match, bool) {
	if c.onlyHelp(args) || c.isFree(args) {
		return Match{}, false
	}
	m := c.values(args, subcommand, doubt != "")
	m.Repeats, m.Doubt = repeats, doubt
	return m, true
}

// suspect returns a doubtful match. It keeps the values written in args, which set the least amount to reserve.
func (c Command) suspect(args []Word, repeats, doubt string) Match {
	m := c.values(args, nil, true)
	m.Args, m.Repeats, m.Doubt = nil, repeats, doubt
	return m
}

// values reads the flags and the positional arguments. subcommand holds the positions of the subcommand's words.
// With open set, every flag is Unknown.
func (c Command) values(args []Word, subcommand []int, open bool) Match {
	m := Match{Flags: make(map[string]Value, len(c.Flags)+len(c.Switches))}
	last := -1
	if len(subcommand) > 0 {
		last = slices.Max(subcommand)
	}
	ended, isValue := false, false
	for i, w := range args {
		isValue = i > 0 && !ended && !isValue && c.takesValue(args[i-1].Text)
		switch {
		case isValue:
		case w.Text == "--" && !ended:
			ended = i > last
		case i > last && (ended || !isOption(w)):
			positional := w
			positional.Splits = w.Splits || w.Braced
			m.Args = append(m.Args, positional)
		}
		name, _, _ := strings.Cut(w.Shape(), "=")
		mayBeOption := strings.HasPrefix(name, Hole) || isOption(w) && strings.Contains(name, Hole)
		// A computed word may be an option that gives any value again, unless it is known to be an option's value.
		open = open || w.Splits || mayBeOption && !ended && (w.Glob || !isValue)
	}
	set := func(name string, v Value) {
		if open {
			v.Widen()
		}
		m.Flags[name] = v
	}
	for name, spellings := range c.Flags {
		set(name, c.flag(args, last, spellings))
	}
	for name, spellings := range c.Switches {
		set(name, c.toggle(args, spellings))
	}
	return m
}

// flag gathers one option's values. A spelling that only some parsers accept leaves the value unknown.
func (c Command) flag(args []Word, subcommand int, spellings []string) (v Value) {
	ended := false
	for i, w := range args {
		ended = ended || w.Text == "--" && i > subcommand
		name, value, attached := w.Cut()
		exact := slices.Contains(spellings, name)
		if !exact && (!isOption(w) || c.takesValue(name) || spelled(c.Switches, name)) {
			continue
		}
		if !attached && i+1 < len(args) {
			value = args[i+1]
		} else if !attached {
			value = unknown("")
		}
		found := exact
		for _, s := range spellings {
			short := len(s) == 2 && s[0] == '-' && w.Text[min(1, len(w.Text)-1)] != '-'
			switch {
			case found:
			case short && strings.HasPrefix(w.Text, s):
				found, value = true, w.From(len(s))
				exact = !isLetters(value.Text)
			case short && strings.Contains(name, s[1:]):
				before, after, _ := strings.Cut(name[1:], s[1:])
				found = isLetters(before) && (after == "" || !isLetters(after[:1]))
				if after != "" {
					value = Word{Text: after}
				}
			case "-"+name == s:
				found = true
			case len(name) > 2 && strings.HasPrefix(s, name):
				found = isLetters(s[len(name) : len(name)+1])
			}
		}
		if found {
			v.Add(value)
			for j := i + 2; value.Braced && !attached && j < len(args) && args[j].Braced && !isOption(args[j]); j++ {
				v.Add(args[j])
			}
			if !exact || ended || i > 0 && c.takesValue(args[i-1].Text) {
				v.Widen()
			}
		}
	}
	return v
}

// toggle reads a switch. It is Unknown wherever it may be negated, or be the value of another option.
func (c Command) toggle(args []Word, spellings []string) (v Value) {
	ended := false
	for i, w := range args {
		ended = ended || w.Text == "--"
		name, value, attached := w.Cut()
		switch {
		case strings.HasPrefix(name, "--no-") && slices.Contains(spellings, "--"+name[len("--no-"):]):
			v.Add(Word{Text: "false"})
		case !slices.Contains(spellings, name):
			continue
		case attached:
			v.Add(value)
		default:
			v.Add(Word{Text: "true"})
		}
		negated := i+1 < len(args) && text.Among(args[i+1].Text, "false no 0")
		if ended || negated || i > 0 && c.mayTakeValue(args[i-1]) {
			v.Widen()
		}
	}
	return v
}

func isLetters(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') })
}
