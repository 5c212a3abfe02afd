package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/config"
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
		Usage: "play a built-in recording through the real engine, on a scratch ledger",
		Flags: []cli.Flag{command.JSONFlag()},
		Action: func(c *cli.Context) error {
			cfg, err := config.Parse("demo/vaduno.toml", demoConfig)
			if err != nil {
				return err
			}
			if !c.Bool("json") {
				fmt.Printf("An agent goes shopping. No money moves and no settings change. Its config:\n\n%s\n", demoConfig)
			}
			session := func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(demoSession)), nil }
			if err := play(c, cfg, []string{"demo/session.jsonl"}, session); err != nil || c.Bool("json") {
				return err
			}
			fmt.Println("\nTo guard your own Claude Code, run 'vaduno-hook init'.")
			return nil
		},
	}
}
