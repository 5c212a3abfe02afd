package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/host/observe"
	"github.com/vaduno/vaduno-hook/internal/rules/suggest"
)

// NewFinder gives a finder of the rules that a config lacks. A missing config has no rules; an invalid one is an error.
func NewFinder(c *config.Config, invalid error) (*suggest.Finder, error) {
	switch {
	case invalid != nil && !errors.Is(invalid, fs.ErrNotExist):
		return nil, invalid
	case c == nil:
		return suggest.New(nil)
	}
	return suggest.New(c.Rules)
}

// readers lists the hosts whose recordings can be read, with the default host first.
func readers() (all []host.Recordings) {
	for _, h := range hosts.All() {
		r, ok := h.Installer.(host.Recordings)
		if ok {
			all = append(all, r)
		}
	}
	return all
}

// Recordings gives the files and folders for suggest to read. If none are named, they are what the home has observed.
func Recordings(home string, named []string, transcripts bool) ([]string, error) {
	for i, r := range readers() {
		switch dir, err := r.Transcripts(); {
		case !transcripts:
		case err != nil:
			return nil, fault.Hint(err, "name the folder of transcripts instead")
		case i == 0 || exists(dir): // Only the default host is expected to be there.
			named = append(named, dir)
		}
	}
	if len(named) > 0 {
		return named, nil
	}
	observed := filepath.Join(home, observe.FileName)
	if !exists(observed) {
		return nil, fault.Hint(fmt.Errorf("nothing has been observed: there is no %s", observed), "record calls with "+
			"'vaduno-hook init --observe', or read past sessions with 'vaduno-hook suggest --transcripts'")
	}
	older := observed + ".1"
	if exists(older) {
		return []string{older, observed}, nil
	}
	return []string{observed}, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Read shows the finder every call in the files and folders, where "-" is stdin. It goes on after a fault.
// A damaged file inside a folder is only skipped, because a session that is running or was killed leaves one.
func Read(finder *suggest.Finder, paths []string, stdin io.Reader) (skipped []error, faults error) {
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path == "-":
			err = read(finder, "standard input", stdin)
		case err != nil:
			err = fault.Hint(err, "name a file of observed payloads, a transcript, or a folder of them")
		case !info.IsDir():
			err = readFile(finder, path)
		default: // The separator makes a link to a folder count as the folder.
			err = filepath.WalkDir(path+string(filepath.Separator),
				func(path string, entry fs.DirEntry, err error) error {
					if err == nil && entry.Type().IsRegular() && filepath.Ext(path) == ".jsonl" {
						err = readFile(finder, path)
					}
					if err != nil {
						skipped = append(skipped, err)
					}
					return nil
				})
		}
		faults = errors.Join(faults, err)
	}
	return skipped, faults
}

func readFile(finder *suggest.Finder, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(read(finder, path, f), f.Close())
}

// read stops at text that is not JSON, and keeps what came before.
func read(finder *suggest.Finder, name string, r io.Reader) error {
	readers := readers()
	for record, err := range observe.Read(name, r) {
		if err != nil {
			return err
		}
		h, err := hosts.Named(record.Host)
		if err == nil && h.Name != hosts.Default().Name {
			// A call with no id would be counted again after it has run.
			e, err := h.Decode(record.Payload)
			if err == nil && e.Phase == host.Before {
				e.Tool = e.Name(finder.Rules())
				finder.Add(e.Call.Call)
			}
			continue
		}
		for _, reader := range readers {
			calls := reader.Calls(record.Payload)
			if calls != nil {
				for _, call := range calls {
					finder.Add(call)
				}
				break
			}
		}
	}
	return nil
}
