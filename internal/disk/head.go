package disk

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// Head gives the first limit bytes of a regular file. It refuses devices and pipes, which could block. It reads no more
// than the size that the file reports, so the endless files of /proc read as empty.
func Head(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file", path)
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // only read
	data := make([]byte, min(info.Size(), limit))
	n, err := f.ReadAt(data, 0) // If a pipe has replaced the file since Stat, ReadAt fails instead of blocking.
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}
