package command

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// manualHelp ends the help of both programs.
const manualHelp = "\nMANUAL:\n   https://github.com/vaduno/vaduno-hook/blob/main/docs/start.md\n"

// Group is commands that serve one purpose.
type Group struct {
	Purpose  string
	Commands []*cli.Command
}

// App gives a program whose help describes each command of the first group, and only names those of the others.
func App(name, usage string, groups []Group) *cli.App {
	app := &cli.App{Name: name, Usage: usage}
	var help strings.Builder
	fmt.Fprintf(&help, "%s: %s\n\nCOMMANDS:\n", name, usage)
	for _, cmd := range groups[0].Commands {
		fmt.Fprintf(&help, "   %s\t%s\n", cmd.Name, cmd.Usage)
	}
	help.WriteString("\nOTHER COMMANDS:\n")
	for i, group := range groups {
		var names []string
		for _, cmd := range group.Commands {
			app.Commands, names = append(app.Commands, cmd), append(names, cmd.Name)
		}
		if i > 0 {
			fmt.Fprintf(&help, "   %s\t%s\n", strings.Join(names, ", "), group.Purpose)
		}
	}
	help.WriteString("   completion\tcomplete commands in your shell\n")
	help.WriteString("   help, h\tshow one command's flags, as 'COMMAND --help' does\n")
	app.CustomAppHelpTemplate = help.String() + "\nOPTIONS:{{range .VisibleFlags}}\n   {{.}}{{end}}\n"
	return app
}
