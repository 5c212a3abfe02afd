// Package observe records hook payloads as they arrive, and reads recordings back.
package observe

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/goccy/go-json/jsontext"

	"github.com/vaduno/vaduno-hook/internal/secret"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// FileName is the recording in a home.
const FileName = "observed.jsonl"

const (
	maxFile = 32 << 20 // past it, the file becomes NAME.1 and a new one starts
	maxLine = 1 << 20  // past it, a payload is clipped
	maxText = 16 << 10 // characters kept of each string in a clipped payload
)

// Append adds the payload in r to a recording. The host is empty for the default one.
// Unless raw, it masks what looks like a secret.
func Append(path, host string, r io.Reader, at time.Time, raw bool) error {
	payload, err := wire.ReadEvent(r)
	if err != nil {
		return err
	}
	if len(payload) > wire.MaxEvent {
		return fmt.Errorf("the payload is larger than %d MiB", wire.MaxEvent>>20)
	}
	// Any object is recorded, whatever it lacks, because a recording is how one learns that the host has changed.
	if err := wire.Members(payload, func(string, wire.Raw) {}); err != nil {
		return fmt.Errorf("stdin is not one JSON object: it %w", err)
	}
	c := copier{clip: len(payload) > maxLine}
	if !raw {
		c.masker = secret.NewMasker()
	}
	payload, err = c.payload(payload)
	if err != nil {
		return err
	}
	line := fmt.Appendf(nil, `{"observed_at":%q,"payload":%s`, at.UTC().Format(time.RFC3339Nano), payload)
	if host != "" {
		line = wire.AppendString(append(line, `,"host":`...), host)
	}
	if c.clip {
		line = append(line, `,"clipped":true`...)
	}
	return appendLine(path, append(line, "}\n"...))
}

func lenient() []jsontext.Options {
	return []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
}

// copier writes a payload on one line, with its order and its numbers as they were.
type copier struct {
	masker *secret.Masker // nil when raw
	clip   bool
}

func (c copier) payload(payload []byte) ([]byte, error) {
	var out bytes.Buffer
	dec, enc := jsontext.NewDecoder(bytes.NewBuffer(payload), lenient()...), jsontext.NewEncoder(&out, lenient()...)
	var name string
	for {
		depth := dec.StackDepth()
		container, count := dec.StackIndex(depth)
		isName := container == '{' && count%2 == 0
		kind := dec.PeekKind()
		if c.clip && depth > 1 && enc.OutputOffset() > maxLine && kind != '}' && kind != ']' &&
			(isName || container == '[') {
			// What remains of a long list or object is left out, but none of the host's own fields.
			err := dec.SkipValue()
			if err != nil || isName && dec.SkipValue() != nil {
				return nil, errors.New("the payload is not valid JSON")
			}
			continue
		}
		token, err := dec.ReadToken()
		if err != nil {
			return nil, err
		}
		switch kind := token.Kind(); {
		case kind == '"' && isName:
			name = token.String()
			token = jsontext.String(c.clipped(name))
		case depth == 1 && kind == '"' && (strings.HasSuffix(name, "_id") || strings.HasSuffix(name, "_name")):
			token = jsontext.String(c.clipped(token.String())) // Replay needs these unmasked, to pair events.
		case kind == '"' || kind == '0':
			s := token.String()
			if c.masker != nil || c.clip {
				kept := c.masker.Field(name, c.clipped(s), kind == '0')
				if kept != s {
					token = jsontext.String(kept)
				}
			}
		case kind == '}':
			name = ""
		}
		if err := enc.WriteToken(token); err != nil {
			return nil, err
		}
		if enc.OutputOffset() > 4*maxLine {
			return nil, errors.New("the payload has too many fields to record")
		}
		if dec.StackDepth() == 0 {
			return bytes.TrimSpace(out.Bytes()), nil
		}
	}
}

func (c copier) clipped(s string) string {
	if c.clip {
		return text.Clip(s, maxText)
	}
	return s
}

// appendLine writes the line in one append, which the system keeps apart from those of other processes.
func appendLine(path string, line []byte) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	old, err := os.Lstat(path)
	if err == nil && old.Mode().IsRegular() && old.Size() > maxFile {
		_ = os.Rename(path, path+".1") // If another process has just done it, there is nothing to rename.
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	case info.Size() > 2*maxFile:
		return fmt.Errorf("%s is full and cannot be renamed", path)
	case info.Mode().Perm() != 0o600:
		if err := f.Chmod(0o600); err != nil {
			return err
		}
	}
	n, err := f.Write(line)
	end, seekErr := f.Seek(0, io.SeekCurrent)
	if err != nil && n > 0 && seekErr == nil {
		_ = f.Truncate(end - int64(n)) // Half a line, left by a full disk, would spoil the next.
	}
	return err
}
