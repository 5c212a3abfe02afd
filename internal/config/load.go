package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const lastValidName = "last-valid.toml"

// Load reads the config of a home as it is now. When the file is invalid or missing, Load gives the error
// together with the last valid config, which is nil if there never was one.
func Load(home string) (*Config, error) {
	path := filepath.Join(home, FileName)
	compiled := openSnapshot(home)
	source, modified, err := readSource(path)
	c := compiled
	// The same text with a new date may have been edited and changed back. Another build may have kept
	// the text in between as the last valid one, so that counts as a change too.
	if err == nil && (c == nil || c.source != string(source) || c.modified != modified) {
		c, err = Parse(path, source)
	}
	if err != nil {
		c = lastValid(home, compiled)
	}
	if c == nil {
		return nil, err
	}
	c.path = path
	// A write that fails is tried again by the next event, so a read-only home only costs time.
	// If the file was edited again while it was being compiled, nothing is written.
	if c != compiled && err == nil && c.Current() {
		kept, _, _ := readSource(filepath.Join(home, lastValidName))
		if !bytes.Equal(kept, source) {
			_ = disk.Replace(filepath.Join(home, lastValidName), source, 0o600)
		}
		c.modified = modified
		c.saveSnapshot(home)
	}
	return c, err
}

// Read validates a config that is not a home's, and writes nothing beside it.
func Read(path string) (*Config, error) { return parseFile(path, Parse) }

func parseFile[T any](path string, parse func(string, []byte) (T, error)) (parsed T, err error) {
	source, _, err := readSource(path)
	if err != nil {
		return parsed, err
	}
	return parse(path, source)
}

// Current reports whether the file that [Load] read still has the content of this config.
func (c *Config) Current() bool {
	source, _, err := readSource(c.path)
	return err == nil && string(source) == c.source
}

// lastValid gives the last valid config. It prefers the kept text to the snapshot, because every build writes that
// text.
func lastValid(home string, compiled *Config) *Config {
	source, _, err := readSource(filepath.Join(home, lastValidName))
	if err != nil || compiled != nil && compiled.source == string(source) {
		return compiled
	}
	c, err := Parse(lastValidName, source)
	if err == nil {
		return c
	}
	return compiled
}

// readSource gives the text of a config as UTF-8, and when it was modified. A snapshot could not hold it as UTF-16.
func readSource(path string) (source []byte, modified string, err error) {
	data, modified, err := read(path, tomldoc.MaxSize)
	return text.Decode(data), modified, err
}

// read gives the content of a regular file, and when it was modified.
func read(path string, limit int64) (data []byte, modified string, err error) {
	f, info, err := open(path, limit)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = f.Close() }()
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(f, limit+1))
	return content.Bytes(), strconv.FormatInt(info.ModTime().UnixNano(), 10), err
}

// open opens a regular file of at most limit bytes. It does not block, because a pipe would never answer.
func open(path string, limit int64) (*os.File, fs.FileInfo, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("%s: %w: run `vaduno-hook init` to create it", path, fs.ErrNotExist)
	}
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s: not a regular file: replace it with one", path)
	case info.Size() > limit:
		err = fmt.Errorf("%s: the file is larger than %d MiB: shorten it", path, limit>>20)
	default:
		return f, info, nil
	}
	_ = f.Close()
	return nil, nil, err
}
