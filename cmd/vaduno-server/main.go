// Each 'run' starts this program, so these settings shorten its start: it names no memory regions, and does not try
// Multipath TCP.
//
//go:debug decoratemappings=0
//go:debug multipathtcp=0

// Command vaduno-server serves a dashboard over a home's ledger, or a team's ledger on PostgreSQL.
package main

import (
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/team/transport"
)

func main() {
	request := &cli.Command{
		Name: "request", Usage: "send one request for vaduno-hook, which has no HTTP client", Hidden: true,
		Action: func(c *cli.Context) error { return transport.Relay(c.Context, os.Stdin, os.Stdout) },
	}
	name := "vaduno-server"
	if filepath.Base(os.Args[0]) == "vaduno-hook" { // The user ran vaduno-hook, which passed the command on.
		name = "vaduno-hook"
	}
	os.Exit(command.Run(&cli.App{
		Name:  name,
		Usage: "a dashboard for vaduno-hook, and team budgets on PostgreSQL",
		Commands: append(meterCommands(), serveCommand(), tokenCommand(), importCommand(), exportCommand(),
			verifyCommand(), request, sendCommand(), repriceCommand()),
	}, "serve", os.Args[1:]))
}
