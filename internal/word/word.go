// Package word holds text that may be only partly known, as the arguments of a shell line are before it runs.
package word

import (
	"cmp"
	"strings"
)

// Hole stands in a Word's text for each part that the shell computes. It is a Unicode noncharacter.
const Hole = "\uFDD0"

// A Word is one argument after quote removal. A leading "~" is kept as written, and $HOME at the start reads as "~".
type Word struct {
	Text   string
	Splits bool // it may become any number of arguments
	Glob   bool // Text is a file name pattern
	// Braced says that it is one of several arguments that one word such as {1,9} expands to.
	Braced bool
	// Hint is what the line suggests for a word with holes, if anything. Read it with Guess.
	Hint string
}

// Known reports whether Text is exactly the one argument that the program gets.
func (w Word) Known() bool { return !w.Splits && !w.Glob && !w.Computed() }

// String shows the word to a person, with "…" for what is computed.
func (w Word) String() string { return strings.ReplaceAll(w.Text, Hole, "…") }

// Guess returns Text with each Hole replaced by what the line suggests for it: the values assigned to the variable, or
// the words of the substituted command. A guess may be wrong, so use it to suspect a call and never to clear one.
func (w Word) Guess() string { return cmp.Or(w.Hint, w.Text) }

// Substituted marks a guess that holds a command's words. Those are seldom what the command prints.
const Substituted = "$( "

// Assigned returns the guess if it comes from assignments, and "" if it comes from a substituted command.
func (w Word) Assigned() string {
	if strings.Contains(w.Hint, Substituted) {
		return ""
	}
	return w.Hint
}

// Computed reports whether the text has a Hole.
func (w Word) Computed() bool { return strings.Contains(w.Text, Hole) }

// From returns the word without its first n bytes.
func (w Word) From(n int) Word {
	w.Hint = strings.TrimPrefix(w.Hint, w.Text[:n])
	w.Text = w.Text[n:]
	return w
}

// Cut splits a word such as --name=value at its first "=".
func (w Word) Cut() (name string, value Word, found bool) {
	name, _, found = strings.Cut(w.Text, "=")
	if found {
		value = w.From(len(name) + 1)
	}
	return name, value, found
}

// Shape is the text with a Hole for everything that is not fixed, file name wildcards included.
func (w Word) Shape() string {
	if !w.Glob {
		return w.Text
	}
	text := w.Text
	open, end := strings.IndexByte(text, '['), strings.LastIndexByte(text, ']')
	if open >= 0 && open < end {
		text = text[:open] + Hole + text[end+1:]
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "*", Hole), "?", Hole)
}
