package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// A Command describes the invocations that a rule is about.
type Command struct {
	// Words are the program and its subcommand words. Each may hold * and ?.
	Words []string
	// Flags gives, by name, the spellings of each option that takes a value.
	Flags map[string][]string
	// Switches gives, by name, the spellings of each option that takes none.
	Switches map[string][]string
	// Valued lists further options that take a value. Their values are skipped, not read.
	Valued []string
	// Help lists the options that make the program only print its usage. Nil stands for "--help".
	Help []string
	// Verbs, if set, lists phrases of which one must follow the subcommand, after any nouns. Except lists those that
	// must not.
	Verbs, Except []string
	// FreeWith lists the options with which an invocation is not this command.
	FreeWith []string
}

// A Match is an invocation read as a Command.
type Match struct {
	// Flags has an entry for each name in Command.Flags and Command.Switches. A switch that is given reads "true",
	// or what follows its "=".
	Flags map[string]Value
	// Args are the positional arguments after the subcommand. An undeclared option is taken to have no value.
	// Positions after a word that Splits are not fixed.
	Args []Word
	// Repeats says why the number of runs is unknown. It is empty for at most one run.
	Repeats string
	// Doubt says why it is not certain that this is the command.
	// When it is set every flag is Unknown, and Args are not to be trusted.
	Doubt string
}

// Match reports whether the invocation may be the command.
func (inv Invocation) Match(c Command) (Match, bool) {
	if len(c.Words) == 0 {
		return Match{}, false
	}
	if c.isProgram(inv.Program) {
		at, sure, ok := c.subcommand(inv.Args)
		if ok {
			doubt := inv.Doubt
			if !sure {
				doubt = cmp.Or(doubt, "the subcommand is computed")
			}
			return c.read(inv.Args, at, inv.Repeats, doubt)
		}
	}
	if inv.Program == "" && inv.Path.Text != "" {
		m, ok := c.matchComputed(inv)
		if ok {
			return m, true
		}
	}
	// A command among the arguments counts once, even if it is also an invocation of its own.
	m, inTail := c.matchTail(inv)
	if inTail && !slices.ContainsFunc(inv.found, c.matches) {
		return m, true
	}
	if inv.Code != nil && programs.MayStart(inv.Code.Language, inv.Code.Text) {
		args, ok := c.namedIn(inv.line, inv.Code.Text)
		if !ok && len(inv.Args) > 0 {
			args, ok = c.namedIn(inv.line, inv.Code.Text+"\n"+join(inv.Args, " ").Guess())
		}
		if ok {
			why := "it is named in " + inv.Code.Language + " code that cannot be analysed"
			return c.suspect(args, cmp.Or(inv.Repeats, why), cmp.Or(inv.Doubt, why)), true
		}
	}
	return Match{}, false
}

func (c Command) matches(inv Invocation) bool {
	inv.found = nil // Those are in the caller's list too.
	_, ok := inv.Match(c)
	return ok
}

// isProgram ignores case, as the file systems of macOS and Windows do.
func (c Command) isProgram(name string) bool {
	pattern := c.Words[0]
	if strings.IndexByte(pattern, '*') >= 0 || strings.IndexByte(pattern, '?') >= 0 {
		return name != "" && word.Is(strings.ToLower(pattern), strings.ToLower(name))
	}
	return name != "" && strings.EqualFold(programName(c.Words[0]), name)
}

// matchComputed matches a program whose name is computed. It needs some other sign of the command,
// since otherwise `$EDITOR file` would match every rule.
func (c Command) matchComputed(inv Invocation) (Match, bool) {
	const why = "the program's name is computed"
	name := programName(inv.Path.Shape())
	if word.MayBe(strings.ToLower(c.Words[0]), strings.ToLower(name)) {
		at, sure, ok := c.subcommand(inv.Args)
		partly := strings.ReplaceAll(name, Hole, "") != ""
		written := sure && len(at) > 0
		flagged := slices.ContainsFunc(inv.Args, c.declares)
		if ok && (partly && (written || flagged || len(at) == 0) || written && flagged ||
			(written || flagged) && inv.line.contains(c.Words[0])) {
			return c.read(inv.Args, at, inv.Repeats, why)
		}
	}
	guess := inv.Path.Hint
	if guess != "" {
		args, ok := c.namedIn(inv.line, guess+" "+join(inv.Args, " ").Guess())
		if ok && !c.onlyHelp(inv.Args) {
			return c.suspect(args, inv.Repeats, why), true
		}
	}
	return Match{}, false
}

// matchTail looks for the command among the arguments of a program that may be a wrapper. Unless "--" or "exec"
// announces a command, the subcommand has to be written out: `./deploy aws "$REGION"` runs no aws command.
func (c Command) matchTail(inv Invocation) (Match, bool) {
	if inv.names == nil {
		return Match{}, false
	}
	positions := c.positionsIn(inv.names())
	for _, i := range positions {
		args := inv.tail[i+1:]
		announced := i > 0 && text.Among(inv.tail[i-1].Text, "-- exec run")
		near := args[:min(len(args), maxLookahead)]
		at, sure, ok := c.subcommand(near)
		if len(positions) > maxMentions ||
			ok && (announced || sure && len(args) > 0 || slices.ContainsFunc(near, c.declares)) {
			return c.read(args, at, inv.Repeats, behind(inv.Program))
		}
	}
	for i := range inv.starts {
		if !inv.tail[i].Splits {
			continue
		}
		_, named := c.namedIn(inv.line, inv.tail[i].Assigned())
		if named {
			return c.suspect(inv.tail[i+1:], inv.Repeats, behind(inv.Program)), true
		}
	}
	return Match{}, false
}

// subcommand finds the positions of the subcommand's words, past any options. An option that the rule does not declare
// may or may not take the next word. sure is false if a computed word had to stand for one of them.
func (c Command) subcommand(args []Word) (at []int, sure, ok bool) {
	want := c.Words[1:]
	if len(want) == 0 {
		return nil, true, c.hasVerb(args)
	}
	gaveUp := false
	type state struct{ arg, word int }
	var failed map[state]bool
	var from func(i, j int, literal bool) bool
	from = func(i, j int, literal bool) bool {
		if j == len(want) {
			return c.hasVerb(args[i:])
		}
		if i >= len(args) || failed[state{i, j}] {
			return false
		}
		if i > maxLookahead {
			gaveUp = true
			return false
		}
		w := args[i]
		take := func(words int) bool {
			if !from(i+1, j+words, literal) {
				return false
			}
			at = append(at, i)
			return true
		}
		maybeValue := i > 0 && c.mayTakeValue(args[i-1])
		guessed := !literal && w.Hint != "" &&
			slices.ContainsFunc(tokenize(w.Assigned()), func(t token) bool { return word.Is(want[j], t.text) })
		switch {
		case word.Is(want[j], w.Shape()) && !w.Splits && take(1):
			return true
		case isOption(w):
			flag := spelled(c.Flags, w.Text)
			if flag && from(i+2, j, literal) || !flag && from(i+1, j, literal) {
				return true
			}
		case (maybeValue || w.Splits && !literal) && from(i+1, j, literal):
			return true
		case literal || w.Known() || !word.MayBe(want[j], w.Shape()) && !guessed:
		case maybeValue && !guessed && !slices.ContainsFunc(args[i:min(len(args), i+maxLookahead)], c.declares):
			// In `tool --token "$T"` the computed word is the option's value.
		case take(1):
			return true
		case w.Splits && (guessed || i+1 == len(args) || isOption(args[i+1]) || !args[i+1].Known()):
			return take(len(want) - j)
		}
		if failed == nil {
			failed = map[state]bool{}
		}
		failed[state{i, j}] = true
		return false
	}
	if from(0, 0, true) {
		return at, true, true
	}
	clear(failed)
	ok = from(0, 0, false)
	return at, false, ok || gaveUp
}
