package main

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
)

func uninstallCommand() *cli.Command {
	return &cli.Command{
		Name:   "uninstall",
		Usage:  "remove the hook from Claude Code's settings; the config and the ledger stay",
		Flags:  settingsFlags(),
		Action: uninstall,
	}
}

func uninstall(c *cli.Context) error {
	file, _, err := openSettings(c)
	if err != nil {
		return err
	}
	// The record goes first: a running session lets the hook go only once it has.
	dir, _ := command.Home(c)
	if err := settings.Forget(file.View(), dir); err != nil {
		say("Warning: running sessions keep the hook until they restart (%v).", err)
	}
	if !file.Registered() {
		say("The hook is not registered in %s.", file.Path)
	} else {
		if err := file.Unregister(); err != nil {
			return err
		}
		if err := file.Save(false); err != nil {
			return err
		}
		say("Removed the hook from %s. The config and the ledger are kept.", file.Path)
	}
	if !c.IsSet("settings") {
		for _, scope := range registeredElsewhere(file) {
			say("It is still registered in the %s scope: remove it with 'vaduno-hook uninstall --scope %[1]s'.", scope)
		}
		own := settings.SourcesFor(".")
		own.Managed = ""
		if id, enabled, _ := own.Read().Plugin(); enabled {
			say("It still runs as a plugin: remove it with 'claude plugin uninstall %s'.", id)
		}
	}
	return nil
}

func settingsFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "scope", Value: settings.User, Usage: "which settings: user, project (this folder) or managed"},
		&cli.StringFlag{Name: "settings", Usage: "edit this settings `FILE` in place of a scope's"},
		&cli.StringFlag{Name: "managed-settings", Usage: "the managed settings `FILE`, in place of the system's"},
	}
}

func scopePath(c *cli.Context, scope string) (string, error) {
	if path := c.String("managed-settings"); scope == settings.Managed && path != "" {
		return filepath.Abs(path)
	}
	return settings.Path(scope)
}

// openSettings opens the file that the flags choose, and gives a name for it that no other settings file has.
func openSettings(c *cli.Context) (file *settings.File, via string, err error) {
	for _, flag := range []string{"settings", "managed-settings"} {
		if c.IsSet(flag) && c.String(flag) == "" {
			return nil, "", command.UsageError(c, "--"+flag+" needs a file")
		}
	}
	path, via := c.String("settings"), c.String("scope")
	switch {
	case path == "":
		path, err = scopePath(c, via)
	case c.IsSet("scope"):
		err = command.UsageError(c, "--scope and --settings both choose the file: give one")
	default:
		path, err = filepath.Abs(path)
		via = fmt.Sprintf("file-%.4x", sha256.Sum256([]byte(path)))
		for _, scope := range []string{settings.User, settings.Project, settings.Managed} {
			if known, _ := scopePath(c, scope); known == path {
				via = scope
				break
			}
		}
	}
	if err != nil {
		return nil, "", err
	}
	file, err = settings.Open(path)
	return file, via, err
}

// registeredElsewhere lists the user's own scopes whose file is another one and runs the hook.
func registeredElsewhere(file *settings.File) (found []string) {
	for _, scope := range []string{settings.User, settings.Project} {
		if path, err := settings.Path(scope); err == nil && path != file.Path {
			if other, err := settings.Open(path); err == nil && other.Registered() {
				found = append(found, scope)
			}
		}
	}
	return found
}
