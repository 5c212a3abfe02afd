// Package calls keeps what a person is shown of each queued call. Nothing can be erased from the journal, so that text
// is not in it. It is kept beside the ledger, is in no export, and is erased when its approval ends.
package calls

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Store keeps the calls of one ledger.
type Store interface {
	// KeepCall stores an approval's call, unless it has one, so that the text cannot change after a person has read it.
	KeepCall(context.Context, ledger.Approval, ledger.ApprovalCall) error
	// FillCalls sets the Call of each approval that has one.
	FillCalls(context.Context, []*ledger.Approval) error
	EraseCall(context.Context, ledger.Approval) error
}

// Key names an approval's call. It covers the payment too, because a new ledger uses the same ids again.
func Key(a ledger.Approval) string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(a.ID+" "+a.Payment)))
}

// Folder is the path of a home, which has one file for each call. The empty Folder keeps nothing.
type Folder string

func (f Folder) dir() string { return filepath.Join(string(f), "calls") }

// path starts a file's name with its expiry, so that a sweep need open no file.
func (f Folder) path(a ledger.Approval) string {
	return filepath.Join(f.dir(), fmt.Sprintf("%d-%s.json", a.Expires.Unix(), Key(a)))
}

// KeepCall implements [Store].
func (f Folder) KeepCall(_ context.Context, a ledger.Approval, call ledger.ApprovalCall) error {
	data, err := wire.EncodeRecord(call)
	if f == "" || err != nil {
		return err
	}
	if err := os.MkdirAll(f.dir(), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path(a), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	if err != nil {
		_ = erase(file.Name())
	}
	return err
}

// FillCalls implements [Store]. A file that cannot be read leaves its approval without a call.
func (f Folder) FillCalls(_ context.Context, approvals []*ledger.Approval) error {
	for _, a := range approvals {
		var call ledger.ApprovalCall
		data, err := os.ReadFile(f.path(*a))
		if f != "" && err == nil && wire.DecodeRecord(data, &call) == nil {
			a.Call = &call
		}
	}
	return nil
}

// EraseCall implements [Store].
func (f Folder) EraseCall(_ context.Context, a ledger.Approval) error {
	if f == "" {
		return nil
	}
	return erase(f.path(a))
}

// Sweep erases the calls whose approvals have expired. What it cannot erase is left for the next sweep.
func (f Folder) Sweep(now time.Time) {
	if f == "" {
		return
	}
	files, _ := os.ReadDir(f.dir())
	for _, file := range files {
		digits, _, _ := strings.Cut(file.Name(), "-")
		expires, err := strconv.ParseInt(digits, 10, 64)
		if err == nil && expires <= now.Unix() && file.Type().IsRegular() {
			_ = erase(filepath.Join(f.dir(), file.Name()))
		}
	}
}

// erase overwrites a file before it removes it, because removing alone leaves the text in the disk's free blocks.
func erase(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		_, err = file.Write(make([]byte, info.Size()))
	}
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(path))
}
