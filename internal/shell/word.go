package shell

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// Words and values belong to a package of their own, because a request is made of them too.
type (
	// A Word is one argument after quote removal.
	Word = word.Word
	// A Value is what a line gives for one option.
	Value = word.Value
)

// Hole stands in a Word's text for each part that the shell computes.
const Hole = word.Hole

// The states of a Value.
const (
	Absent  = word.Absent
	Known   = word.Known
	Unknown = word.Unknown
)

func unknown(guess string) Word { return Word{Text: Hole, Hint: guess} }

func join(words []Word, sep string) Word {
	if len(words) == 1 {
		return Word{Text: words[0].Text, Hint: words[0].Hint, Braced: words[0].Braced}
	}
	texts, guesses := make([]string, len(words)), make([]string, len(words))
	for i, w := range words {
		texts[i], guesses[i] = w.Text, w.Guess()
	}
	all := Word{
		Text: strings.Join(texts, sep), Braced: slices.ContainsFunc(words, func(w Word) bool { return w.Braced }),
	}
	if all.Computed() {
		all.Hint = strings.Join(guesses, sep)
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
	dot := len(name) - len(".exe")
	if dot > 0 && name[dot] == '.' && text.Among(strings.ToLower(name[dot:]), ".exe .cmd .bat .ps1") {
		return name[:dot]
	}
	return name
}
