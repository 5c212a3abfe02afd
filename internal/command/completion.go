package command

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// completionCommand prints a script that lists every command and flag itself, so pressing Tab never runs the program.
func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", ArgsUsage: "bash|zsh|fish", Usage: "print a shell's completion script",
		HideHelpCommand: true,
		Action: func(c *cli.Context) error {
			if err := WantArgs(c, 1); err != nil {
				return err
			}
			switch c.Args().First() {
			case "zsh":
				fmt.Println("autoload -U +X bashcompinit && bashcompinit")
				fallthrough
			case "bash":
				fmt.Print(bashCompletion(c.App))
			case "fish":
				script, err := c.App.ToFishCompletion()
				fmt.Print(script)
				return err
			default:
				return UsageError(c, "the shell is one of bash, zsh and fish")
			}
			return nil
		},
	}
}

func bashCompletion(app *cli.App) string {
	var cases strings.Builder
	var describe func(path string, commands []*cli.Command, flags []cli.Flag)
	describe = func(path string, commands []*cli.Command, flags []cli.Flag) {
		var words []string
		for _, cmd := range commands {
			if !cmd.Hidden {
				words = append(words, cmd.Name)
				describe(path+cmd.Name+" ", cmd.Subcommands, cmd.Flags)
			}
		}
		for _, flag := range flags {
			words = append(words, "--"+flag.Names()[0])
		}
		fmt.Fprintf(&cases, "    '%s'*) words='%s' ;;\n", path, strings.Join(words, " "))
	}
	describe("", app.Commands, app.Flags)
	return fmt.Sprintf(`_%[1]s() {
  local words
  case "${COMP_WORDS[*]:1:$((COMP_CWORD - 1))} " in
%[2]s  esac
  COMPREPLY=($(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _%[1]s %[3]s
`, strings.ReplaceAll(app.Name, "-", "_"), cases.String(), app.Name)
}
