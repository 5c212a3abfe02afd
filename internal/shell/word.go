package shell

import (
	"cmp"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// Hole stands in a Word's text for each part that the shell computes. It is a Unicode noncharacter.
const Hole = "\uFDD0"

// A Word is one argument after quote removal. A leading "~" is kept as written, and $HOME at the start reads as "~".
type Word struct {
	Text   string
	Splits bool // it may become any number of arguments
	Glob   bool // Text is a file name pattern

	guess string
}

// Known reports whether Text is exactly the one argument that the program gets.
func (w Word) Known() bool { return !w.Splits && !w.Glob && !w.computed() }

// String shows the word to a person, with "…" for what is computed.
func (w Word) String() string { return strings.ReplaceAll(w.Text, Hole, "…") }

// Guess returns Text with each Hole replaced by what the line suggests for it: the values assigned to the variable, or
// the words of the substituted command. A guess may be wrong, so use it to suspect a call and never to clear one.
func (w Word) Guess() string { return cmp.Or(w.guess, w.Text) }

// substituted marks a guess that holds a command's words. Those are seldom what the command prints.
const substituted = "$( "

// assigned returns the guess if it comes from assignments, and "" if it comes from a substituted command.
func (w Word) assigned() string {
	if strings.Contains(w.guess, substituted) {
		return ""
	}
	return w.guess
}

func (w Word) computed() bool { return strings.Contains(w.Text, Hole) }

// From returns the word without its first n bytes.
func (w Word) From(n int) Word {
	w.guess = strings.TrimPrefix(w.guess, w.Text[:n])
	w.Text = w.Text[n:]
	return w
}

// cut splits a word such as --name=value at its first "=".
func (w Word) cut() (name string, value Word, found bool) {
	if name, _, found = strings.Cut(w.Text, "="); found {
		value = w.From(len(name) + 1)
	}
	return name, value, found
}

// shape is the text with a Hole for everything that is not fixed, file name wildcards included.
func (w Word) shape() string {
	if !w.Glob {
		return w.Text
	}
	text := w.Text
	if open, end := strings.IndexByte(text, '['), strings.LastIndexByte(text, ']'); open >= 0 && open < end {
		text = text[:open] + Hole + text[end+1:]
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "*", Hole), "?", Hole)
}

func unknown(guess string) Word { return Word{Text: Hole, guess: guess} }

func join(words []Word, sep string) Word {
	if len(words) == 1 {
		return Word{Text: words[0].Text, guess: words[0].guess}
	}
	texts, guesses := make([]string, len(words)), make([]string, len(words))
	for i, w := range words {
		texts[i], guesses[i] = w.Text, w.Guess()
	}
	all := Word{Text: strings.Join(texts, sep)}
	if all.computed() {
		all.guess = strings.Join(guesses, sep)
	}
	return all
}

// programName drops the folder and a Windows extension.
func programName(path string) string {
	start := len(path)
	for start > 0 && path[start-1] != '/' && path[start-1] != '\\' {
		start--
	}
	name := path[start:]
	if dot := len(name) - len(".exe"); dot > 0 && name[dot] == '.' && text.Among(strings.ToLower(name[dot:]), ".exe .cmd .bat .ps1") {
		return name[:dot]
	}
	return name
}

// is reports whether text is certain to fit a pattern with * and ?, whatever its holes hold.
func is(pattern, text string) bool { return fits(pattern, text, false) }

// mayBe reports whether text fits a pattern with * and ? for some content of its holes.
func mayBe(pattern, text string) bool { return fits(pattern, text, true) }

// fits tracks every position that the pattern may have reached, so it takes linear time in the text.
func fits(pattern, text string, fill bool) bool {
	if !strings.ContainsAny(pattern, "*?") && !strings.Contains(text, Hole) {
		return pattern == text
	}
	p := []rune(pattern)
	at, next := make([]bool, len(p)+1), make([]bool, len(p)+1)
	skipStars := func() {
		for i, c := range p {
			at[i+1] = at[i+1] || at[i] && c == '*'
		}
	}
	at[0] = true
	skipStars()
	for _, r := range text {
		hole := string(r) == Hole
		clear(next)
		for i := range at {
			switch {
			case hole && fill:
				next[i] = at[i] || i > 0 && next[i-1]
			case !at[i] || i == len(p):
			case p[i] == '*':
				next[i] = true
			case !hole && (p[i] == r || p[i] == '?'):
				next[i+1] = true
			}
		}
		at, next = next, at
		skipStars()
	}
	return at[len(p)]
}
