package launch

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
)

// wgetVariables gives wget a copy of its settings that also trusts the CA. A wget that is built with GnuTLS, as
// Debian's is, reads no variable for roots. It reads the system's settings, and then the user's.
func (t trust) wgetVariables(getenv func(string) string) ([]meterctl.Variable, error) {
	name, home := "WGETRC", getenv("HOME")
	settings, _ := os.ReadFile(cmp.Or(getenv(name), filepath.Join(home, ".wgetrc")))
	if wgetRoots(settings) == "" {
		var err error
		name = "SYSTEM_WGETRC"
		settings, err = os.ReadFile(cmp.Or(getenv(name), "/etc/wgetrc"))
		if err != nil {
			return nil, nil //nolint:nilerr // Any wget here keeps its settings elsewhere, and a copy would hide them.
		}
	}
	own := wgetRoots(settings)
	rest, found := strings.CutPrefix(own, "~/")
	if found {
		own = filepath.Join(home, rest)
	}
	bundle, err := t.bundle(own)
	if err != nil {
		return nil, err
	}
	if own != bundle {
		settings = fmt.Appendf(settings, "\nca_certificate = %s\n", bundle)
	}
	path := t.pathFor("wgetrc-", "", settings)
	if !exists(path) {
		err = disk.Replace(path, settings, 0o600) // The settings may hold passwords.
	}
	return []meterctl.Variable{{Name: name, Value: path}}, err
}

// wgetRoots gives the last file of roots that wget's settings name. Their keys ignore case, dashes and underscores.
func wgetRoots(settings []byte) (path string) {
	for line := range strings.Lines(string(settings)) {
		key, value, _ := strings.Cut(line, "=")
		key = strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(key), "-", ""), "_", "")
		if strings.EqualFold(key, "cacertificate") {
			path = strings.TrimSpace(value)
		}
	}
	return path
}
