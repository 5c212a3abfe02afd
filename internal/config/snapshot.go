package config

import (
	"bytes"
	"hash/crc32"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unsafe"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/resolve"
)

// A snapshot is a checksum and these parts, joined by NUL, which valid TOML and JSON never hold. It is private to the
// binary that wrote it, so its format may change freely.
const (
	partStamp = iota
	partSwitches
	partSource
	partPolicies
	partRules
	parts
)

// stamp names what a compiled config depends on besides its source: the binary, with its packs, and the meaning of "~".
// It is empty when the binary cannot be told, and then no snapshot is used.
func stamp(source string) string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	dir := ""
	if strings.Contains(source, "~") {
		dir, _ = os.UserHomeDir()
	}
	return strconv.FormatInt(info.Size(), 10) + " " + strconv.FormatInt(info.ModTime().UnixNano(), 10) + " " + dir
}

func (c *Config) switches() []*bool {
	return []*bool{&c.RequireHydration, &c.Protect, &c.ReleaseRefused}
}

func (c *Config) saveSnapshot(home string) {
	var part [parts]string
	for _, on := range c.switches() {
		part[partSwitches] += strconv.FormatBool(*on)[:1]
	}
	part[partStamp], part[partSource], part[partPolicies] = stamp(c.source), c.source, c.policies
	part[partRules] = (*rules.Set)(c.Rules).Encoded()
	body := strings.Join(part[:], "\x00")
	_ = disk.Replace(filepath.Join(home, snapshotName), []byte(checksum([]byte(body))+"\x00"+body), 0o600)
}

// openSnapshot gives nil for a snapshot that is missing, damaged or another binary's.
func openSnapshot(home string) *Config {
	content, err := read(filepath.Join(home, snapshotName), maxSnapshot)
	sum, body, _ := bytes.Cut(content, []byte{0})
	part := strings.SplitN(unsafe.String(unsafe.SliceData(body), len(body)), "\x00", parts) // Nothing writes to body again.
	if err != nil || len(part) != parts || string(sum) != checksum(body) {
		return nil
	}
	c := &Config{source: part[partSource], policies: part[partPolicies], Rules: (*resolve.Rules)(rules.Open(part[partRules]))}
	if part[partStamp] == "" || part[partStamp] != stamp(c.source) || len(part[partSwitches]) != len(c.switches()) {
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
