package main

import (
	"cmp"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/notify"
)

func notifyCommand() *cli.Command {
	return &cli.Command{Name: "notify", Usage: "try the notices that [notify] asks for", Subcommands: []*cli.Command{
		{
			Name: "test", Usage: "send a test notice to each destination", Flags: []cli.Flag{command.JSONFlag()},
			Action: testNotices,
		},
	}}
}

func testNotices(c *cli.Context) error {
	e, err := engineOf(c)
	if err := cmp.Or(command.WantArgs(c, 0), err); err != nil {
		return err
	}
	test, err := e.TestNotices(c.Context, accessFor(e))
	if err != nil {
		return err
	}
	err = list(c, test.Results, "", []string{"TO", "RESULT"}, func(r notify.Result) []string {
		if r.Sent {
			return []string{r.To, "sent"}
		}
		return []string{r.To, "not sent: " + r.Error}
	})
	if err == nil && slices.ContainsFunc(test.Results, func(r notify.Result) bool { return !r.Sent }) {
		return command.Exit(1)
	}
	return err
}
