package command_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/fault"
)

// capture gives the exit code of run, followed by all that it printed.
func capture(t *testing.T, run func() int) string {
	t.Helper()
	f, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = f, f
	code := run()
	os.Stdout, os.Stderr = stdout, stderr
	printed, err := os.ReadFile(f.Name())
	err = errors.Join(err, f.Close())
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(code, " ", string(printed))
}

func echo(c *cli.Context) error {
	fmt.Printf("%s home=%s note=%s json=%t %q", c.Command.Name, command.Inherited(c, "home"), c.String("note"),
		c.Bool("json"), c.Args().Slice())
	return nil
}

func run(t *testing.T, line string) string {
	flags := func() []cli.Flag { return []cli.Flag{command.JSONFlag(), &cli.StringFlag{Name: "note"}} }
	app := &cli.App{Name: "tool", HelpName: "tool", Commands: []*cli.Command{
		{Name: "serve", Flags: flags(), Action: echo},
		{
			Name: "show", ArgsUsage: "ID", Flags: flags(),
			Before: func(c *cli.Context) error { return command.WantArgs(c, 1) }, Action: echo,
		},
		{Name: "token", Subcommands: []*cli.Command{{Name: "revoke", ArgsUsage: "ID", Flags: flags(), Action: echo}}},
		{
			Name: "fail", Hidden: true, Action: func(*cli.Context) error {
				return fault.Hint(errors.New("bad \x1b[2J\nthing"), "try\nagain")
			},
		},
		{
			Name: "quit", Hidden: true, Action: func(*cli.Context) error {
				return fmt.Errorf("done: %w", command.Exit(3))
			},
		},
	}}
	return capture(t, func() int { return command.Run(app, "serve", strings.Fields(line)) })
}

func TestCommandLines(t *testing.T) {
	for line, want := range map[string]string{
		"":                                 `0 serve home= note= json=false []`,
		"--json --home h":                  `0 serve home=h note= json=true []`,
		"--home h show a":                  `0 show home=h note= json=false ["a"]`,
		"--home=h show a":                  `0 show home=h note= json=false ["a"]`,
		"show a --json --note --home":      `0 show home= note=--home json=true ["a"]`,
		"show --json -- --note":            `0 show home= note= json=true ["--note"]`,
		"show - --note=n":                  `0 show home= note=n json=false ["-"]`,
		"--home h token revoke a --json":   `0 revoke home=h note= json=true ["a"]`,
		"token --home h revoke a --home i": `0 revoke home=i note= json=false ["a"]`,

		"shwo": "2 tool: unknown command \"shwo\": did you mean \"show\"?\nhint: see 'tool --help'\n",
		"quitt": "2 tool: unknown command \"quitt\": choose from serve, show, token, completion, help\nhint: " +
			"see 'tool --help'\n",
		"token revok":   "1 tool: unknown command \"revok\": did you mean \"revoke\"?\nhint: see 'tool token --help'\n",
		"show":          "1 tool: missing argument: ID\nhint: see 'tool show --help'\n",
		"show a b":      "1 tool: unexpected argument \"b\"\nhint: see 'tool show --help'\n",
		"serve a":       "1 tool: unexpected argument \"a\"\nhint: see 'tool serve --help'\n",
		"show a --note": "1 tool: flag needs an argument: -note\nhint: see 'tool show --help'\n",
		"show a --nope": "1 tool: flag provided but not defined: -nope\nhint: see 'tool show --help'\n",
		"token":         "1 tool: give one of: revoke\nhint: see 'tool token --help'\n",
		"fail":          "1 tool: bad \\x1b[2J\nthing\nhint: try\\nagain\n",
		"quit":          "3 ",
	} {
		if got := run(t, line); got != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestHelpPointsToTheManual(t *testing.T) {
	if help := run(t, "--help"); !strings.Contains(help, "serve") || !strings.HasSuffix(help, "/docs/start.md\n") {
		t.Error(help)
	}
}

func TestCompletionListsWhatIsNotHidden(t *testing.T) {
	script := run(t, "completion bash")
	if !strings.Contains(script, `'token revoke '*) words='--json --note --home'`) ||
		!strings.Contains(script, "serve show token completion") || strings.Contains(script, "quit") {
		t.Error(script)
	}
	if got := run(t, "completion csh"); !strings.HasPrefix(got, "1 tool: the shell is one of") {
		t.Error(got)
	}
}

func TestRunAloneLeavesAnythingUnusualToRun(t *testing.T) {
	for line, want := range map[string]string{
		"--note n --home h": "0 n h", "--help": "-1 ", "--nope": "-1 ", "--note": "-1 ", "--note n extra": "-1 ",
	} {
		cmd := &cli.Command{
			Name: "hook", Flags: []cli.Flag{&cli.StringFlag{Name: "note"}}, Action: func(c *cli.Context) error {
				fmt.Print(c.String("note"), " ", command.Inherited(c, "home"))
				return nil
			},
		}
		got := capture(t, func() int {
			if code, ran := command.RunAlone(cmd, strings.Fields(line)); ran {
				return code
			}
			return -1
		})
		if got != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestTheHomeIsTheFlagThenTheVariableThenTheDefault(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	for _, c := range []struct{ flag, variable, want string }{
		{"flag", "variable", "flag"}, {"", "variable", "variable"}, {"", "", ".vaduno"},
	} {
		t.Setenv("VADUNO_HOME", c.variable)
		if got, err := command.FindHome(c.flag); err != nil || got != filepath.Join(dir, c.want) {
			t.Errorf("%+v gives %q (%v)", c, got, err)
		}
	}
}
