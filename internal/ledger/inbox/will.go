package inbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const willSuffix = ".will"

// Will keeps a settlement that applies only if this process dies before it calls revoke. The process holds a lock on
// the file, so a reader that can take the lock knows that the process has ended. It is not synced to disk: if it is
// lost, the hold only stays held.
func (in Inbox) Will(settlement any) (revoke func(), err error) {
	data, err := wire.Encode(settlement)
	if err != nil {
		return nil, err
	}
	var f *os.File
	path := filepath.Join(string(in), keptDir,
		fmt.Sprintf("%020d-%s%s", time.Now().UnixNano(), rand.Text(), willSuffix))
	err = inFolder(path, func(path string) (err error) {
		f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
		return err
	})
	if err != nil {
		return nil, err
	}
	// The file is emptied before it is unlocked, so that no reader can apply it in between.
	revoke = func() { _ = errors.Join(f.Truncate(0), f.Close(), os.Remove(path)) }
	err = disk.Lock(f, true)
	if err == nil {
		_, err = f.Write(data)
	}
	if err != nil {
		revoke()
		return nil, err
	}
	return revoke, nil
}

// readWill reads the file, and reports whether it is complete and its process has died.
func (k *Kept[T]) readWill() bool {
	f, err := os.Open(k.path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	return disk.TryLock(f, false) && k.read() == nil
}
