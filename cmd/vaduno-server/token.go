package main

import (
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/actor"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func tokenCommand() *cli.Command {
	return &cli.Command{
		Name:  "token",
		Usage: "issue, revoke and list a team's tokens",
		Flags: []cli.Flag{postgresFlag()},
		Subcommands: []*cli.Command{
			teamCommand("issue", "", "print a new token, once", issueToken, command.JSONFlag(),
				&cli.StringFlag{Name: "role", Value: actor.Member, Usage: "member, admin (of a workspace) or owner"},
				&cli.StringFlag{Name: "agent", Usage: "the `NAME` of the agent that a member spends as"},
				&cli.StringFlag{Name: "workspace", Usage: "the `NAME` of the workspace (default: the agent's)"},
				&cli.StringFlag{Name: "name", Usage: "the `NAME` that the journal shows (default: the agent's)"},
			),
			teamCommand("revoke", "ID", "end a token at once, on every server", revokeToken, command.JSONFlag()),
			teamCommand("list", "", "list tokens, without their secrets", listTokens, command.JSONFlag()),
		},
	}
}

func issueToken(c *cli.Context, store *postgres.Store) error {
	home, err := command.Home(c)
	if err != nil {
		return err
	}
	cfg, err := config.Load(home)
	if err != nil {
		return err
	}
	set, err := cfg.Policies()
	if err != nil {
		return err
	}
	t := actor.Token{
		Role: c.String("role"), Agent: c.String("agent"), Workspace: c.String("workspace"), Name: c.String("name"),
	}
	issued, err := action.AddToken(c.Context, store, set, t, actor.OfProcess(home).Name)
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return wire.WriteLine(os.Stdout, issued)
	}
	fmt.Fprintf(os.Stderr, "Issued %s. Its secret cannot be shown again.\n", issued.ID)
	fmt.Println(issued.Secret)
	return nil
}

func revokeToken(c *cli.Context, store *postgres.Store) error {
	t, err := action.EndToken(c.Context, store, c.Args().First(), actor.OfProcess("").Name)
	if err != nil {
		return err
	}
	return printToken(c, t)
}

func listTokens(c *cli.Context, store *postgres.Store) error {
	tokens, err := store.Tokens(c.Context)
	for _, t := range tokens {
		if err == nil {
			err = printToken(c, t)
		}
	}
	return err
}

func printToken(c *cli.Context, t actor.Token) error {
	if c.Bool("json") {
		return wire.WriteLine(os.Stdout, t)
	}
	state := "live"
	if t.Revoked {
		state = "revoked"
	}
	fmt.Println(text.Safe(fmt.Sprintf("%s  %-7s  %-6s  %s  agent=%s workspace=%s", t.ID, state, t.Role, t.Name, t.Agent,
		t.Workspace)))
	return nil
}
