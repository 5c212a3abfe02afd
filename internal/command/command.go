// Package command is how both programs read their command line and report failure.
package command

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// version is set by the release build.
var version string

// Version gives the version of this program: the release's, or else that of the module which it was built from.
func Version() string {
	if version != "" {
		return version
	}
	info, ok := debug.ReadBuildInfo()
	if ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Exit is the error of a command that has already printed its output and only needs to set the exit code.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Run runs the command that the arguments name, or the default one, and gives the exit code.
func Run(app *cli.App, defaultCommand string, args []string) int {
	app.ExitErrHandler = func(*cli.Context, error) {}
	app.Action = func(c *cli.Context) error {
		if c.NArg() == 0 {
			return cli.ShowAppHelp(c)
		}
		// A mistyped hook registration ends up here. The host blocks the tool call only on exit code 2.
		fmt.Fprintf(os.Stderr, "%s: unknown command %q: %s\nhint: see '%[1]s --help'\n",
			app.Name, c.Args().First(), text.Suggest(c.Args().First(), namesOf(app.Commands)))
		return Exit(2)
	}
	app.CustomAppHelpTemplate = cmp.Or(app.CustomAppHelpTemplate, cli.AppHelpTemplate) + manualHelp
	prepare(app.Commands)
	app.Commands = append(app.Commands, completionCommand())
	app.Version = Version()
	return exitCode(app.Name, app.Run(append([]string{app.Name},
		flagsFirst(app.Commands, commandFirst(app.Commands, defaultCommand, args))...)))
}

func exitCode(program string, err error) int {
	code, ok := errors.AsType[Exit](err)
	if ok {
		return int(code)
	}
	if err != nil {
		for line := range strings.Lines(program + ": " + err.Error()) {
			fmt.Fprintln(os.Stderr, text.Safe(strings.TrimSuffix(line, "\n")))
		}
		hint := fault.HintOf(err)
		if hint != "" {
			fmt.Fprintln(os.Stderr, "hint:", text.Safe(hint))
		}
		return 1
	}
	return 0
}

// RunAlone is a fast path that runs one command without setting up the others. Every flag of the command must take
// text. If the arguments are anything but valid flags, it does nothing and reports false. The caller then uses [Run].
func RunAlone(cmd *cli.Command, args []string) (code int, ran bool) {
	set := flag.NewFlagSet(cmd.Name, flag.ContinueOnError)
	set.SetOutput(io.Discard)
	for _, f := range append(cmd.Flags, homeFlag()) {
		set.String(f.Names()[0], "", "")
	}
	if set.Parse(args) != nil || set.NArg() > 0 {
		return 0, false
	}
	return exitCode(cmd.Name, cmd.Action(cli.NewContext(nil, set, nil))), true
}

func homeFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "home", Usage: "the `DIR` of config and ledger (default: $VADUNO_HOME, else ~/.vaduno)",
	}
}

// prepare gives every command --home, a short answer to a bad flag, and a refusal of arguments that it does not take.
func prepare(commands []*cli.Command) {
	for _, cmd := range commands {
		cmd.HideHelpCommand = true
		cmd.Flags = append(cmd.Flags, homeFlag())
		if cmd.OnUsageError == nil {
			cmd.OnUsageError = func(c *cli.Context, err error, _ bool) error { return UsageError(c, err.Error()) }
		}
		if cmd.ArgsUsage == "" && cmd.Subcommands == nil && cmd.Before == nil {
			cmd.Before = func(c *cli.Context) error { return WantArgs(c, 0) }
		}
		if cmd.Subcommands != nil {
			cmd.Action = orSubcommand(cmd.Action)
		}
		prepare(cmd.Subcommands)
	}
}

// orSubcommand gives the action of a command that has subcommands. Its own action, if it has one, takes no arguments.
func orSubcommand(own cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if own != nil && c.NArg() == 0 {
			return own(c)
		}
		return needsSubcommand(c)
	}
}

func needsSubcommand(c *cli.Context) error {
	names := namesOf(c.Command.Subcommands)
	given := c.Args().First()
	if given != "" {
		return UsageError(c, fmt.Sprintf("unknown command %q: %s", given, text.Suggest(given, names)))
	}
	return UsageError(c, "give one of: "+strings.Join(names, ", "))
}

// namesOf gives the names of the commands that are not hidden.
func namesOf(commands []*cli.Command) (names []string) {
	for _, cmd := range commands {
		if !cmd.Hidden {
			names = append(names, cmd.Name)
		}
	}
	return names
}

// commandFirst puts the name of a command at the start of the arguments. It adds the default command if none is named,
// and moves a leading --home behind the name.
func commandFirst(commands []*cli.Command, defaultCommand string, args []string) []string {
	names := func(arg string) bool {
		return slices.ContainsFunc(commands, func(c *cli.Command) bool { return c.HasName(arg) })
	}
	switch {
	case len(args) == 0:
	case !strings.HasPrefix(args[0], "-"), slices.Contains([]string{"-h", "--help", "-v", "--version"}, args[0]):
		return args
	case len(args) > 2 && args[0] == "--home" && names(args[2]):
		return slices.Concat(args[2:3], args[:2], args[3:])
	case len(args) > 1 && strings.HasPrefix(args[0], "--home=") && names(args[1]):
		return slices.Concat(args[1:2], args[:1], args[2:])
	}
	return append([]string{defaultCommand}, args...)
}

// flagsFirst moves a command's flags ahead of its arguments, because urfave/cli silently ignores flags that follow one.
func flagsFirst(commands []*cli.Command, args []string) []string {
	if len(args) == 0 {
		return nil
	}
	i := slices.IndexFunc(commands, func(c *cli.Command) bool { return c.HasName(args[0]) })
	if i < 0 {
		return args
	}
	cmd := commands[i]
	if cmd.ArgsUsage == wrapsCommand {
		return args
	}
	flags, rest := []string{args[0]}, []string(nil)
	for args = args[1:]; len(args) > 0; args = args[1:] {
		switch arg := args[0]; {
		case arg == "--":
			return slices.Concat(flags, args[:1], rest, args[1:])
		case len(arg) > 1 && arg[0] == '-':
			flags = append(flags, arg)
			if takesValue(cmd, strings.TrimLeft(arg, "-")) {
				if len(args) == 1 {
					return flags
				}
				args = args[1:]
				flags = append(flags, args[0])
			}
		case cmd.Subcommands != nil:
			return append(flags, flagsFirst(cmd.Subcommands, args)...)
		default:
			rest = append(rest, arg)
		}
	}
	return append(flags, rest...)
}

func takesValue(cmd *cli.Command, name string) bool {
	return slices.ContainsFunc(cmd.Flags, func(f cli.Flag) bool {
		_, isSwitch := f.(*cli.BoolFlag)
		return !isSwitch && slices.Contains(f.Names(), name)
	})
}

// UsageError reports a mistake in the command line, with a hint that points to the help.
func UsageError(c *cli.Context, problem string) error {
	return fault.Hint(errors.New(problem), "see '%s --help'", c.Command.HelpName)
}

// WantArgs refuses any number of arguments but n.
func WantArgs(c *cli.Context, n int) error {
	switch {
	case c.NArg() > n:
		return UsageError(c, fmt.Sprintf("unexpected argument %q", c.Args().Get(n)))
	case c.NArg() < n:
		return UsageError(c, "missing argument: "+c.Command.ArgsUsage)
	}
	return nil
}

// Inherited gives the value of a flag that may stand before a subcommand or after it.
func Inherited(c *cli.Context, flag string) string {
	for _, level := range c.Lineage() {
		if level.Command != nil && level.String(flag) != "" {
			return level.String(flag)
		}
	}
	return ""
}

// JSONFlag is the flag of every command that reports.
func JSONFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "print JSON"} }
