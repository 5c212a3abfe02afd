package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host/observe"
	"github.com/vaduno/vaduno-hook/internal/rules/suggest"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
	"github.com/vaduno/vaduno-hook/resolve"
)

func suggestCommand() *cli.Command {
	return &cli.Command{
		Name:      "suggest",
		Usage:     "draft rules for recorded calls that look like spending and have none (default: the home's " + observe.FileName + ")",
		ArgsUsage: "[FILE or FOLDER...]",
		Flags:     []cli.Flag{command.JSONFlag(), &cli.BoolFlag{Name: "transcripts", Usage: "read Claude Code's past transcripts, in ~/.claude/projects"}},
		Action:    suggestRules,
	}
}

func suggestRules(c *cli.Context) error {
	e, err := engineOf(c)
	if err != nil {
		return err
	}
	var rules *resolve.Rules
	if e.Invalid != nil && !errors.Is(e.Invalid, fs.ErrNotExist) {
		return e.Invalid
	} else if e.Config != nil {
		rules = e.Config.Rules
	}
	finder, err := suggest.New(rules)
	if err != nil {
		return err
	}
	paths, err := recordings(c, e.Home)
	if err != nil {
		return err
	}
	var faults error // A fault in one file hides nothing that was found.
	for _, path := range paths {
		faults = errors.Join(faults, readRecordings(finder, path))
	}
	drafts := finder.Drafts()
	for _, d := range drafts {
		if c.Bool("json") {
			_ = wire.WriteLine(os.Stdout, d)
		} else {
			fmt.Printf("\n# Drafted from recorded calls (%d). Check it against the tool's manual.\n%s", d.Calls, d.Rule)
		}
	}
	if !c.Bool("json") && (faults == nil || finder.Calls > 0) {
		fmt.Fprintf(os.Stderr, "Tool calls read: %d. Kinds that look like spending and have no rule: %d.\n", finder.Calls, len(drafts))
		if len(drafts) > 0 {
			fmt.Fprintln(os.Stderr, "hint: add the rules that you want to the end of", text.Safe(filepath.Join(e.Home, "vaduno.toml")))
		}
	}
	return faults
}

// recordings gives the files and folders to read.
func recordings(c *cli.Context, home string) ([]string, error) {
	paths := c.Args().Slice()
	if c.Bool("transcripts") {
		dir := os.Getenv("CLAUDE_CONFIG_DIR")
		if dir == "" {
			user, err := os.UserHomeDir()
			if err != nil {
				return nil, fault.Hint(err, "name the folder of transcripts instead")
			}
			dir = filepath.Join(user, ".claude")
		}
		return append(paths, filepath.Join(dir, "projects")), nil
	}
	if len(paths) > 0 {
		return paths, nil
	}
	observed := filepath.Join(home, observe.FileName)
	if _, err := os.Stat(observed); errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Hint(fmt.Errorf("nothing has been observed: there is no %s", observed), "record calls with 'vaduno-hook init --observe', or read past sessions with 'vaduno-hook suggest --transcripts'")
	}
	if _, err := os.Stat(observed + ".1"); err == nil { // the older half of a long recording
		paths = append(paths, observed+".1")
	}
	return append(paths, observed), nil
}

func readRecordings(finder *suggest.Finder, path string) error {
	if path == "-" {
		return finder.Read("standard input", os.Stdin)
	}
	info, err := os.Stat(path)
	if err != nil {
		return fault.Hint(err, "name a file of observed payloads, a transcript, or a folder of them")
	}
	read := func(path string) error {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		return cmp.Or(finder.Read(path, f), f.Close())
	}
	if !info.IsDir() {
		return read(path)
	}
	// The separator makes a link to a folder count as the folder.
	return filepath.WalkDir(path+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && filepath.Ext(path) == ".jsonl" {
			err = read(path)
		}
		if err != nil { // A session that is running, or was killed, leaves its last line unfinished.
			cause, _, _ := strings.Cut(err.Error(), "\n")
			fmt.Fprintln(os.Stderr, "vaduno-hook: skipped the rest of", text.Safe(cause))
		}
		return nil
	})
}
