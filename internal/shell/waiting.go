package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Waiting names a shell or an interpreter that a line leaves waiting for commands to be typed, and is empty if none.
// It does not look into script files, nor at a name that is only some other program's argument.
func Waiting(invocations []Invocation) string {
	relayed := false // The program before this one passes on what is typed.
	for _, inv := range invocations {
		typed := relayed || inv.input == nil
		if typed && inv.Origin == "" && inv.Doubt == "" && inv.takesCommands() {
			return cmp.Or(inv.Program, "$SHELL")
		}
		files := ReadArgs(inv.Args, "").Operands
		relayed = typed && len(inv.Redirects) == 0 &&
			(inv.Program == "tee" || inv.Program == "cat" && (len(files) == 0 || slices.ContainsFunc(files, isStdin)))
	}
	return ""
}

// takesCommands reports whether the program runs what it reads from standard input.
func (inv Invocation) takesCommands() bool {
	name, p := inv.Program, programs.Named(inv.Program)
	opts := ReadArgs(inv.Args, p.Valued)
	has := func(words string) bool {
		return slices.ContainsFunc(inv.Args, func(w Word) bool { return text.Among(w.Text, words) })
	}
	switch {
	case has("--help --version"):
		return false
	case name == "":
		return inv.Path.Text == Hole && inv.line != nil && strings.Contains(inv.line.text, "SHELL") &&
			len(opts.Operands) == 0
	case p.Kind == programs.Shell, p.Kind == programs.Interpreter, text.Among(name, "source ."):
		return inv.prompts(p)
	case p.Kind == programs.PowerShell:
		const harmless = "nologo noprofile noexit login interactive"
		return !slices.ContainsFunc(inv.Args, func(w Word) bool { return !abbreviates(w.Text, harmless) })
	case p.Kind == programs.Wrapper: // One that is given a command is not an invocation of its own.
		return opts.Has(p.Prompt)
	case text.Among(name, "su runuser script newgrp nix-shell"):
		return !opts.Has("-c -h -V --command --run") && !has("--")
	case name == "ssh":
		return len(opts.Operands) == 1 && !opts.Has(p.NoPrompt) && !strings.HasPrefix(opts.Operand(0), "git@")
	case name == "tmux":
		opens := len(opts.Operands) == 0 || text.Among(opts.Operand(0), "new new-session a attach attach-session")
		return opens && len(opts.Operands) < 2 && !opts.Has(p.NoPrompt)
	case text.Among(name, "poetry pipenv hatch pixi"):
		return len(inv.Args) == 1 && has("shell")
	case p.Remote && has("run exec"):
		attached := opts.Has("-i --interactive --stdin") || name == "docker-compose" || opts.Operand(0) == "compose"
		return attached && !opts.Has("-d --detach") && invocation(inv.Args[len(inv.Args)-1:]).takesCommands()
	}
	return false
}

// prompts is takesCommands for a shell or an interpreter.
func (inv Invocation) prompts(p programs.Program) bool {
	opts := ownOptions(inv.Args, p)
	module, isModule := opts.last(p.Module)
	switch {
	case opts.Has(p.Prompt):
		return true
	case isModule:
		return module.Text == "pdb" || text.Among(module.Text, "code asyncio IPython") && len(opts.Operands) == 0
	case opts.Has(p.Inline + " " + p.Idle + " " + p.NoPrompt):
		return false
	case len(opts.Operands) == 0:
		return inv.Program != "bun" // Alone, it prints its usage.
	}
	return isStdin(opts.Operands[0]) || p.Language == "javascript" && opts.Operand(0) == "repl"
}
