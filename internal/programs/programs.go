// Package programs is the one table of the programs that a shell line is read through: shells, interpreters,
// wrappers, HTTP clients, and the everyday tools that run nothing.
//
// A program that is not in the table is [Unknown], and may run any of its arguments. So a missing row costs
// precision, and never hides a command.
package programs

import (
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// Kind says what a program does with its arguments.
type Kind int

const (
	// Unknown may run any of its arguments.
	Unknown Kind = iota
	// Plain never runs its arguments, as with grep and mkdir.
	Plain
	// Client sends HTTP requests, and never runs its arguments.
	Client
	// Wrapper runs the command that follows its own options, once and with the arguments unchanged.
	Wrapper
	// Runner runs a command in a way of its own, as with xargs, eval and ssh.
	Runner
	// Shell runs text that is read as POSIX shell.
	Shell
	// PowerShell runs text that is read as PowerShell.
	PowerShell
	// Interpreter runs a script, or code that is given in an option or on standard input.
	Interpreter
)

// Program is a row of the table. Each list of options is one string, with spaces between the names.
type Program struct {
	Kind Kind
	// Language is that of an interpreter's code. For a client it is the syntax of the arguments: Curl, Wget or HTTPie.
	Language string
	// Valued lists the options that take a value, apart from those in Inline.
	Valued string
	// Inline lists the options whose value is code or a command line.
	Inline string
	// Module is the option whose value names a module to run. It ends the program's own options.
	Module string
	// Idle lists the options with which it runs nothing, other than --help and --version.
	Idle string
	// Prompt lists the options with which it reads commands from its input even though it is given a script.
	// NoPrompt lists those with which it reads none even though it is not.
	Prompt, NoPrompt string
	// Chdir lists the options that name the folder to run in.
	Chdir string
	// Split lists the options whose value is split into more arguments for the program itself.
	Split string
	// Outputs lists a client's options that name a file or a folder to write to.
	Outputs string
	// Operands is the number of arguments of its own that a wrapper takes before the command.
	Operands int
	// Packaged says that a wrapper's command is a package, perhaps with a version.
	Packaged bool
	// Launches says that some of its subcommands are wrappers. Their rows have names such as "uv run".
	Launches bool
	// Manages says that it installs or builds things, so that subcommands such as install and list run no argument.
	Manages bool
	// Repeats says that it exists to run a command many times.
	Repeats bool
	// TakesLines says that any of its arguments may be a whole command line.
	TakesLines bool
	// Remote says that it runs its command on another machine or in a container.
	Remote bool
}

// The syntaxes of HTTP clients.
const (
	Curl   = "curl"
	Wget   = "wget"
	HTTPie = "httpie"
)

// Named gives the row for a program's base name, which may end in a version, as python3.12 does.
func Named(name string) Program {
	p := row(name)
	if p.Kind != Unknown {
		return p
	}
	// The file systems of macOS and Windows ignore case. Another spelling counts only where it adds to what is seen.
	spelling := strings.TrimRight(strings.ToLower(name), "0123456789.")
	if spelling == name {
		return p
	}
	other := row(spelling)
	if other.Kind == Client || other.Kind == Shell || other.Kind == PowerShell || other.Kind == Interpreter {
		return other
	}
	return p
}

// RunsNoArgument reports whether a program never runs its arguments when the first of them is subcommand.
func (p Program) RunsNoArgument(subcommand string) bool {
	const managing = "install i add remove rm uninstall update upgrade view info show search ls list why test build " +
		"vet get doc logs pull push tag inspect images ps describe delete"
	return p.Kind == Plain || p.Kind == Client || p.Manages && text.Among(subcommand, managing)
}
