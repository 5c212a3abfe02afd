package main

import (
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/notify/deliver"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// sendCommand is started by internal/notify, and not by people.
func sendCommand() *cli.Command {
	return &cli.Command{Name: "send", Usage: "send notices for vaduno-hook", Hidden: true, Subcommands: []*cli.Command{
		{Name: "outbox", Usage: "send a home's notices, holding the lock on standard input", Action: sendOutbox},
		{Name: "probe", Usage: "send a test to the destinations on standard input", Action: sendProbe},
	}}
}

func sendOutbox(c *cli.Context) error {
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	return deliver.Outbox(ctx, command.Inherited(c, "home"), os.Stdin, slog.New(slog.NewTextHandler(os.Stderr, nil)))
}

func sendProbe(c *cli.Context) error {
	var settings config.Notify
	input, err := io.ReadAll(os.Stdin)
	if err == nil {
		err = wire.Decode(input, &settings)
	}
	if err != nil {
		return err
	}
	return wire.WriteLine(os.Stdout, deliver.Test(command.Inherited(c, "home"), settings))
}
