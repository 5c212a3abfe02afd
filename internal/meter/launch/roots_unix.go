//go:build !windows

package launch

import (
	"errors"

	"github.com/vaduno/vaduno-hook/internal/fault"
)

func systemRoots() ([]byte, error) {
	for _, path := range []string{
		"/etc/ssl/certs/ca-certificates.crt",                // Debian, Arch, NixOS
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", // Fedora, RHEL
		"/etc/ssl/ca-bundle.pem",                            // openSUSE
		"/etc/ssl/cert.pem",                                 // macOS, Alpine, the BSDs
		"/etc/ssl/certs",
	} {
		roots := readRoots(path)
		if len(roots) > 0 {
			return roots, nil
		}
	}
	return nil, fault.Hint(errors.New("this system has no root certificates"), "install its ca-certificates package")
}
