// Package team is the hook's side of a team: a guard whose ledger is a server's.
//
// The hook links no HTTP client, because every call would pay for it at start. It hands each request to
// 'vaduno-server request', as git hands one to a remote helper.
package team

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// FileName is the file that makes a home a team's member.
const FileName = "team.json"

// ErrJoined is the answer to whatever needs a ledger in a home that belongs to a team.
var ErrJoined = fault.Hint(errors.New("this home belongs to a team, whose server keeps the ledger"),
	"do this with 'vaduno-server' on the team's server; to leave the team, delete "+FileName+" from the home")

// Membership is how a home reaches its server.
type Membership struct {
	URL   string `json:"url"`
	Token string `json:"token"`
	// CA holds PEM certificates to trust in place of the system's.
	CA string `json:"ca,omitzero"`
	// Helper is the absolute path of vaduno-server.
	Helper string `json:"helper"`
}

// Joined reports whether a home belongs to a team.
// If the file cannot be checked, the answer is yes, so that spending is denied.
func Joined(home string) bool {
	_, err := os.Lstat(filepath.Join(home, FileName))
	return err == nil || errors.Is(err, fs.ErrPermission)
}

// Load reads a home's membership.
func Load(home string) (m Membership, err error) {
	data, err := os.ReadFile(filepath.Join(home, FileName))
	if err == nil {
		err = wire.Decode(data, &m)
	}
	if err != nil {
		return m, fault.Hint(fmt.Errorf("%s cannot be read (%w)", FileName, err),
			"join again with 'vaduno-hook init --server URL'")
	}
	return m, nil
}

// Access is what a person gives to reach a team's server.
// CAFile may name certificates to trust in place of the system's.
type Access struct{ URL, Token, CAFile string }

// Membership checks the address, and finds the files that a request needs.
func (a Access) Membership() (m Membership, err error) {
	m.URL, m.Token = strings.TrimRight(a.URL, "/"), strings.TrimSpace(a.Token)
	if err := CheckURL(m.URL); err != nil {
		return m, err
	}
	if a.CAFile != "" {
		pem, err := os.ReadFile(a.CAFile)
		if err != nil {
			return m, err
		}
		m.CA = string(pem)
	}
	m.Helper, err = meterctl.Server()
	return m, err
}

// Save makes a home a member.
func (m Membership) Save(home string) error {
	data, err := wire.Encode(m)
	if err != nil {
		return err
	}
	return disk.Replace(filepath.Join(home, FileName), append(data, '\n'), 0o600)
}

// CheckURL refuses an address to which a token would travel in the clear.
func CheckURL(address string) error {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil ||
		u.RawQuery != "" || u.Fragment != "":
		return errors.New("the server's address must look like https://HOST:PORT")
	case u.Scheme == "http" && !IsLoopback(u.Hostname()):
		return fault.Hint(errors.New("TLS is required off loopback"), "use an https:// address")
	}
	return nil
}

// IsLoopback reports whether a host is this machine.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}
