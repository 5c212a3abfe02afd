package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/ledger/inbox"
	"github.com/vaduno/vaduno-hook/internal/team"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func exportCommand() *cli.Command {
	return ledgerCommand("export", "FILE", "write the whole ledger to a file, or to standard output for -", export)
}

func export(c *cli.Context, home string, r *ledgerReport) error {
	path := c.Args().First()
	write := func(w io.Writer) error {
		if err := writeKeptSettlements(c.Context, home); err != nil {
			return err
		}
		head, err := withProgress("exporting", func(p ledger.Progress) (ledger.Head, error) {
			return ledger.Export(c.Context, bolt.New(home), w, p)
		})
		if err == nil {
			r.Seq, r.Hash = head.Seq, head.Hash
		}
		return err
	}
	var err error
	if r.stdoutTaken = path == "-"; r.stdoutTaken {
		err = write(os.Stdout)
	} else if path, err = exportTarget(home, path); err == nil {
		err = disk.ReplaceBy(path, 0o600, write)
	}
	if err == nil {
		r.sayf("Exported the journal up to row %d, %s.", r.Seq, r.Hash)
	}
	return err
}

// writeKeptSettlements brings into the journal what would otherwise stay behind in the home.
func writeKeptSettlements(ctx context.Context, home string) error {
	kept, err := inbox.Read[wire.Raw](inbox.Inbox(home))
	if err != nil || len(kept) == 0 {
		return err
	}
	if err := engine.Open(home).Guard.CatchUp(ctx); err != nil {
		return fmt.Errorf("the export would lack settlements that are not in the ledger yet: %w", err)
	}
	return nil
}

// exportTarget follows links, and refuses a place where an export would destroy anything but an older export.
func exportTarget(home, path string) (string, error) {
	resolved, _ := filepath.EvalSymlinks(path)
	path = cmp.Or(resolved, path)
	folder, _ := os.Stat(filepath.Dir(path))
	homeFolder, _ := os.Stat(home)
	name := strings.ToLower(filepath.Base(path))
	const hint = "give another name, or - for standard output"
	if os.SameFile(folder, homeFolder) && (bolt.Owns(name) || name == config.FileName || name == team.FileName) {
		return "", fault.Hint(fmt.Errorf("%s is one of the home's own files", path), hint)
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !isExport(path)) {
		return "", fault.Hint(fmt.Errorf("%s exists and is not an export, so it is left as it is", path), hint)
	}
	return path, nil
}

func isExport(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	start := make([]byte, len(ledger.ExportMark))
	_, err = io.ReadFull(f, start)
	return err == nil && string(start) == ledger.ExportMark
}
