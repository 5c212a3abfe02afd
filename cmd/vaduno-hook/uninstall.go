package main

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/owner/setup"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
)

func uninstallCommand() *cli.Command {
	return &cli.Command{
		Name:   "uninstall",
		Usage:  "remove the hook from a host's settings; the config and the ledger stay",
		Flags:  settingsFlags(),
		Action: uninstall,
	}
}

func uninstall(c *cli.Context) error {
	h, errHost := hostOf(c)
	t, err := targetOf(c)
	err = cmp.Or(errHost, err)
	if err != nil {
		return err
	}
	home, _ := command.Home(c) // The hook can be removed even where no home can be found.
	notes, err := setup.Uninstall(h, t, home)
	sayAll(notes)
	return err
}

func settingsFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{
			Name: "scope", Value: host.User,
			Usage: "which settings: user, project (this folder), local (this folder, not committed) or managed",
		},
		textFlag("settings", "edit this settings `FILE` in place of a scope's"),
		managedFlag(), hostFlag(),
	}
}

func managedFlag() cli.Flag {
	return textFlag("managed-settings", "the managed settings `FILE`, in place of the system's")
}

func programFlag() cli.Flag {
	name := hosts.Default().Name
	return &cli.StringFlag{Name: name, Value: name, Usage: "the Claude Code `PROGRAM` to ask for its version"}
}

// targetOf reads the flags that choose a host's settings.
func targetOf(c *cli.Context) (t host.Target, err error) {
	t = host.Target{Scope: c.String("scope"), Program: c.String(hosts.Default().Name)}
	if c.IsSet("scope") && c.String("settings") != "" {
		return t, command.UsageError(c, "--scope and --settings both choose the file: give one")
	}
	for flag, path := range map[string]*string{"settings": &t.File, "managed-settings": &t.ManagedFile} {
		if !c.IsSet(flag) {
			continue
		}
		if c.String(flag) == "" {
			return t, command.UsageError(c, "--"+flag+" needs a file")
		}
		*path, err = filepath.Abs(c.String(flag))
		if err != nil {
			return t, err
		}
	}
	t.Project, _ = os.Getwd() // The other scopes still work in a folder that has been deleted.
	return t, nil
}
