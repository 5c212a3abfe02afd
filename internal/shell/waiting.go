package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// Waiting names a shell or an interpreter that a line leaves waiting for commands to be typed, and is empty if none.
// It does not look into script files, nor at a name that is only some other program's argument.
func Waiting(invocations []Invocation) string {
	relayed := false // The program before this one passes on what is typed.
	for _, inv := range invocations {
		typed := relayed || !inv.fed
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
	name := inv.Program
	if slices.ContainsFunc(inv.Args, func(w Word) bool { return text.Among(w.Text, "--help --version") }) {
		return false
	}
	if in, ok := interpreterFor(name); ok {
		return inv.interprets(in)
	}
	switch {
	case name == "":
		return inv.Path.Text == Hole && inv.line != nil && strings.Contains(inv.line.text, "SHELL") && len(ReadArgs(inv.Args, "").Operands) == 0
	case isShell(name), text.Among(name, "source . nu xonsh elvish csh tcsh irb pry ipython ipython3 bpython ptpython tclsh"):
		opts := readLeading(inv.Args, "-o -O --rcfile --init-file -r")
		return !opts.Has("-n -c -h -V") && (len(opts.Operands) == 0 || opts.Has("-s") || isStdin(opts.Operands[0]))
	case isPowerShell(name):
		return !slices.ContainsFunc(inv.Args, func(w Word) bool { return !abbreviates(w.Text, "nologo noprofile noexit login interactive") })
	case text.Among(name, "sudo doas"): // With a command, it would have been peeled off.
		return ReadArgs(inv.Args, "").Has("-s -i --shell --login")
	case text.Among(name, "su runuser script newgrp nix-shell"):
		opts := ReadArgs(inv.Args, "")
		return !opts.Has("-c -h -V --command --run") && !slices.ContainsFunc(inv.Args, func(w Word) bool { return w.Text == "--" })
	case name == "ssh":
		opts := ReadArgs(inv.Args, sshOptions)
		return len(opts.Operands) == 1 && !opts.Has("-N -G -O -W -n -f") && !strings.HasPrefix(opts.Operand(0), "git@")
	case name == "tmux":
		opts := ReadArgs(inv.Args, "-L -S -f -s -t -n -c")
		return !opts.Has("-d -V") && len(opts.Operands) < 2 && (len(opts.Operands) == 0 || text.Among(opts.Operand(0), "new new-session a attach attach-session"))
	case text.Among(name, "poetry pipenv hatch pixi"):
		return len(inv.Args) == 1 && inv.Args[0].Text == "shell"
	case text.Among(name, "docker podman docker-compose kubectl") && len(inv.Args) > 1:
		opts, last := ReadArgs(inv.Args, ""), invocation(inv.Args[len(inv.Args)-1:])
		attached := opts.Has("-i --interactive --stdin") || name == "docker-compose" || opts.Operand(0) == "compose"
		starts := slices.ContainsFunc(opts.Operands, func(w Word) bool { return text.Among(w.Text, "run exec") })
		return attached && starts && !opts.Has("-d --detach") && last.takesCommands()
	}
	return false
}

func (inv Invocation) interprets(in interpreter) bool {
	python := in.language == "python"
	module, prompt, idle := "", "", "-v -V -h"
	switch in.language {
	case "awk", "osascript", "Rscript":
		return false
	case "python":
		module, prompt, idle = "-m", "-i", "-V -h"
	case "javascript":
		prompt, idle = "-i --interactive", idle+" -c --check --test --run --v8-options --revision"
	case "php":
		prompt, idle = "-a --interactive", idle+" -i -m -l -S --ini"
	case "lua", "luajit", "julia":
		prompt = "-i"
	}
	opts := readUntil(inv.Args, in.inline+" "+in.valued, module)
	switch name, isModule := opts.last("-m"); {
	case prompt != "" && opts.Has(prompt):
		return true
	case python && isModule:
		return text.Among(name.Text, "pdb") || text.Among(name.Text, "code asyncio IPython") && len(opts.Operands) == 0
	case opts.Has(in.inline + " " + idle):
		return false
	case len(opts.Operands) == 0:
		return inv.Program != "bun" // Alone, it prints its usage.
	}
	return isStdin(opts.Operands[0]) || text.Among(inv.Program, "deno bun") && opts.Operand(0) == "repl"
}
