package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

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

// Export writes the whole ledger to a file, or to standard output if the path is "-".
func (j *Job) Export(ctx context.Context, path string) (err error) {
	write := func(w io.Writer) error {
		if err := writeKeptSettlements(ctx, j.home); err != nil {
			return err
		}
		head, err := ledger.Export(ctx, j.store, w, j.progress)
		if err == nil {
			j.result.Seq, j.result.Hash = head.Seq, head.Hash
		}
		return err
	}
	if path == "-" {
		err = write(os.Stdout)
	} else {
		path, err = exportTarget(j.home, path)
		if err == nil {
			err = disk.ReplaceBy(path, 0o600, write)
		}
	}
	if err == nil {
		j.sayf("Exported the journal up to row %d, %s.", j.result.Seq, j.result.Hash)
	}
	return err
}

// writeKeptSettlements books the settlements that are waiting in the home, which an export would otherwise lack.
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
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !isExport(path)) {
		return "", fault.Hint(fmt.Errorf("%s exists and is not an export, so it is left as it is", path), hint)
	}
	return path, nil
}

func isExport(path string) bool {
	start, _ := disk.Head(path, int64(len(ledger.ExportMark)))
	return string(start) == ledger.ExportMark
}

// Import fills a home that has no ledger from an export, which is on standard input if the path is "-".
func (j *Job) Import(ctx context.Context, path string) (err error) {
	in := os.Stdin
	if path != "-" {
		in, err = os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = in.Close() }()
	}
	head, err := j.store.Import(ctx, in, time.Now(), j.progress)
	_, fileError := errors.AsType[*fs.PathError](err)
	if err != nil && !fileError && fault.HintOf(err) == "" {
		return fault.Hint(fmt.Errorf("nothing was imported: %w", err),
			"export it again, and carry the file over unchanged")
	} else if err != nil {
		return err
	}
	j.sayf("Imported the journal up to row %d, %s. Compare that with what the export printed.", head.Seq, head.Hash)
	if _, err := os.Stat(filepath.Join(j.home, config.FileName)); err != nil {
		j.sayf("An export holds no config: copy %s to %s, then run 'vaduno-hook init'.", config.FileName, j.home)
	}
	return j.conclude(ctx)
}
