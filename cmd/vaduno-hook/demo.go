package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"os/exec"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
)

var (
	//go:embed demo/vaduno.toml
	demoConfig []byte
	//go:embed demo/session.jsonl
	demoSession []byte
)

func demoCommand() *cli.Command {
	return &cli.Command{
		Name:  "demo",
		Usage: "watch it stop an agent's payments and a runaway script, offline and on a scratch ledger",
		Flags: []cli.Flag{command.JSONFlag()},
		Action: func(c *cli.Context) error {
			cfg, err := config.Parse("demo/vaduno.toml", demoConfig)
			if err != nil {
				return err
			}
			if !c.Bool("json") {
				fmt.Printf("An agent goes shopping. No money moves and no settings change. Its config:\n\n%s\n",
					demoConfig)
			}
			session := func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(demoSession)), nil }
			if err := play(c, cfg, []string{"demo/session.jsonl"}, session); err != nil || c.Bool("json") {
				return err
			}
			if server, err := meterctl.Server(); err != nil {
				fmt.Println("\nThe rest of the demo shows the meter stopping a runaway script. " +
					"It needs vaduno-server beside this program: 'go install ./cmd/...' installs both.")
			} else if out, err := exec.CommandContext(c.Context, server, "meter", "demo").CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			} else {
				fmt.Printf("\n%s", out)
			}
			fmt.Println("\nTo guard your own Claude Code, run 'vaduno-hook init'.")
			return nil
		},
	}
}
