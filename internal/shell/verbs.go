package shell

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// This file matches programs whose subcommands are nouns that lead to a verb, as in `gcloud sql instances create`.

// harmlessVerbs end the search for a verb, because the words after them are names: `instances delete create`.
// Each also counts at the start of a longer word, such as describe-instances.
const harmlessVerbs = "delete describe destroy get help inspect list logs ls remove rm scp show ssh status " +
	"stop view wait"

// maxNouns is the number of words among which a verb is looked for.
const maxNouns = 8

// hasVerb reports whether the arguments after the subcommand hold one of the command's Verbs.
func (c Command) hasVerb(args []Word) bool {
	return c.Verbs == nil || c.verbIn(c.nouns(args, false)) || c.verbIn(c.nouns(args, true))
}

// nouns gives the first positional arguments. An option that the rule does not declare is taken to have a value.
// With bare set, it has none if it stands before every positional argument.
func (c Command) nouns(args []Word, bare bool) (words []Word) {
	started := false
	for i := 0; i < len(args) && len(words) < maxNouns && args[i].Text != "--"; i++ {
		switch w := args[i]; {
		case c.takesValue(w.Text):
			i++
		case isOption(w), !w.Known() && w.Hint == "":
		case i == 0 || !c.mayTakeValue(args[i-1]):
			words, started = append(words, w), true
		case bare && !started:
			words = append(words, w)
		}
	}
	return words
}

// verbIn reads words from the left. Where phrases first fit, the longest decides, and Except wins a tie.
func (c Command) verbIn(words []Word) bool {
	for i, w := range words {
		spends, free := longestPhrase(c.Verbs, words[i:], true), longestPhrase(c.Except, words[i:], false)
		verb, _, _ := strings.Cut(w.Text, "-")
		if spends > 0 || free > 0 || text.Among(verb, harmlessVerbs) {
			return spends > free
		}
	}
	return false
}

// longestPhrase gives the number of words in the longest phrase that words start with. With guess set, a variable
// stands for any value that the line assigns to it.
func longestPhrase(phrases []string, words []Word, guess bool) (longest int) {
next:
	for _, phrase := range phrases {
		n := 0
		for pattern := range strings.SplitSeq(phrase, " ") {
			fits := func(text string) bool { return word.Is(pattern, text) }
			if n == len(words) || !fits(words[n].Shape()) &&
				(!guess || !slices.ContainsFunc(strings.Fields(words[n].Assigned()), fits)) {
				continue next
			}
			n++
		}
		longest = max(longest, n)
	}
	return longest
}

// tokensHaveVerb is hasVerb for code that cannot be parsed. The command ends where the statement does.
func (c Command) tokensHaveVerb(tokens []token) bool {
	var args []Word
	for _, t := range tokens {
		if strings.ContainsAny(t.gap, ")];\n|&") {
			break
		}
		args = append(args, Word{Text: t.text})
	}
	return c.hasVerb(args)
}

// isFree reports whether args give one of the options in FreeWith, and nothing that may undo it.
func (c Command) isFree(args []Word) (free bool) {
	if c.FreeWith == nil {
		return false
	}
	for i := 0; i < len(args) && args[i].Text != "--"; i++ {
		w := args[i]
		name, value, attached := w.Cut()
		negated := attached && value.Text != "true" || i+1 < len(args) && text.Among(args[i+1].Text, "false no 0")
		switch listed := slices.Contains(c.FreeWith, name); {
		case !attached && i+1 < len(args) && c.isFreeValue(name, args[i+1]):
			free, i = true, i+1
		case attached && c.isFreeValue(name, value), listed && !negated:
			free = true
		case free && c.revalues(name):
			return false
		case c.takesValue(w.Text):
			i++
		case listed, c.undoes(name), free && w.Splits &&
			(!c.mayTakeValue(args[i-1]) || slices.Contains(c.FreeWith, args[i-1].Text)):
			return false
		}
	}
	return free
}

// isFreeValue reports whether FreeWith lists an option with this value. The listed value may hold * and ?.
func (c Command) isFreeValue(option string, value Word) bool {
	return value.Known() && slices.ContainsFunc(c.FreeWith, func(listed string) bool {
		pattern, ok := strings.CutPrefix(listed, option+"=")
		return ok && word.Is(pattern, value.Text)
	})
}

// revalues reports whether an option, in full or cut short, is one that FreeWith lists with a value.
func (c Command) revalues(option string) bool {
	return len(option) > len("--") && slices.ContainsFunc(c.FreeWith, func(listed string) bool {
		return strings.HasPrefix(listed, option) && strings.Contains(listed, "=")
	})
}

// undoes reports whether an option is the --no- form of one in FreeWith, in full or cut short.
func (c Command) undoes(option string) bool {
	rest, negative := strings.CutPrefix(option, "--no-")
	return negative && slices.ContainsFunc(c.FreeWith, func(listed string) bool {
		return strings.HasPrefix(listed, "--"+rest)
	})
}
