package config

import (
	"bytes"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/resolve"
)

// A snapshot is a compiled config, kept in the home: a checksum and these parts, joined by NUL, which valid TOML and
// JSON never contain. Only the binary that wrote a snapshot reads it, so the format may change freely.
const (
	partStamp = iota
	partSwitches
	partModified
	partSource
	partPolicies
	partMeter
	partNotify
	partRules
	parts
)

const (
	// snapshotNames must not match "rules.cache", which older builds rewrite whenever another build has written it.
	snapshotNames = "rules-*.cache"
	// keptSnapshots bounds what upgrades leave behind in a home.
	keptSnapshots = 8
	maxSnapshot   = 16 * tomldoc.MaxSize
)

// stamp identifies what a compiled config depends on besides its source: the binary, with its packs, and the meaning
// of "~". It is empty if the binary cannot be found, and then no snapshot is used.
func stamp() string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	dir, _ := os.UserHomeDir()
	return strconv.FormatInt(info.Size(), 10) + " " + strconv.FormatInt(info.ModTime().UnixNano(), 10) + " " + dir
}

// snapshotName gives each stamp a file of its own, so that two builds on one home do not overwrite each other's.
func snapshotName(stamp string) string {
	return strings.Replace(snapshotNames, "*", checksum([]byte(stamp)), 1)
}

func (c *Config) switches() []*bool {
	return []*bool{&c.RequireHydration, &c.Protect, &c.ReleaseRefused, &c.MeterSessions}
}

func (c *Config) saveSnapshot(home string) {
	var part [parts]string
	for _, on := range c.switches() {
		part[partSwitches] += strconv.FormatBool(*on)[:1]
	}
	part[partStamp], part[partModified], part[partSource], part[partPolicies] = stamp(), c.modified, c.source, c.policies
	part[partMeter], part[partRules] = c.meter, (*rules.Set)(c.Rules).Encoded()
	part[partNotify] = c.notify
	name, body := snapshotName(part[partStamp]), strings.Join(part[:], "\x00")
	if part[partStamp] != "" && disk.Replace(filepath.Join(home, name), []byte(checksum([]byte(body))+"\x00"+body), 0o600) == nil {
		pruneSnapshots(home, name)
	}
}

// pruneSnapshots keeps one snapshot and the newest of the others. A build that loses its own compiles the config once more.
func pruneSnapshots(home, own string) {
	var others []fs.FileInfo
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		if isSnapshot, _ := filepath.Match(snapshotNames, entry.Name()); isSnapshot && entry.Name() != own {
			if info, err := entry.Info(); err == nil {
				others = append(others, info)
			}
		}
	}
	slices.SortFunc(others, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range others[min(len(others), keptSnapshots-1):] {
		_ = os.Remove(filepath.Join(home, old.Name()))
	}
}

// openSnapshot gives this binary's snapshot, or nil if it is missing or damaged.
func openSnapshot(home string) *Config {
	own := stamp()
	content, _, err := read(filepath.Join(home, snapshotName(own)), maxSnapshot)
	sum, body, _ := bytes.Cut(content, []byte{0})
	part := strings.SplitN(unsafe.String(unsafe.SliceData(body), len(body)), "\x00", parts) // Nothing writes to body again.
	if err != nil || len(part) != parts || string(sum) != checksum(body) {
		return nil
	}
	c := &Config{modified: part[partModified], source: part[partSource], policies: part[partPolicies], meter: part[partMeter], notify: part[partNotify], Rules: (*resolve.Rules)(rules.Open(part[partRules]))}
	if part[partStamp] != own || len(part[partSwitches]) != len(c.switches()) {
		return nil
	}
	for i, on := range c.switches() {
		*on = part[partSwitches][i] == 't'
	}
	return c
}

func checksum(body []byte) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE(body)), 16)
}
