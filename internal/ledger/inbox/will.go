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

// Will keeps a settlement that applies only if this process dies before it calls revoke. The file is locked, and the
// system frees the lock when the process ends. It is not synced to disk: if it is lost, the hold only stays held.
func (in Inbox) Will(settlement any) (revoke func(), err error) {
	data, err := wire.Encode(settlement)
	if err != nil {
		return nil, err
	}
	var f *os.File
	path := filepath.Join(string(in), keptDir, fmt.Sprintf("%020d-%s%s", time.Now().UnixNano(), rand.Text(), willSuffix))
	err = inFolder(path, func(path string) (err error) {
		f, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
		return err
	})
	if err != nil {
		return nil, err
	}
	revoke = func() { _ = errors.Join(f.Truncate(0), f.Close(), os.Remove(path)) } // An empty will says nothing.
	if err = disk.Lock(f, true); err == nil {
		_, err = f.Write(data)
	}
	if err != nil {
		revoke()
		return nil, err
	}
	return revoke, nil
}

// readWill reports whether the file is the whole will of a process that has died.
func (k *Kept[T]) readWill() bool {
	f, err := os.Open(k.path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	return disk.TryLock(f, false) && k.read() == nil
}
