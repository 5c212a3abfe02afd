package meter

import (
	"cmp"
	"errors"
	"fmt"
	"net"

	"github.com/vaduno/vaduno-hook/internal/meter/catch"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
)

// openCatch gives a catch for the run that has a password, or nil if none can be had. A connection counts against the
// innermost run around its process, since each inner run claims its descendants with its own password.
func (m *Meter) openCatch(password string, proxy net.Addr) *catch.Catch {
	c, err := catch.Open(catch.Config{
		Take:      func(c catch.Conn) { m.Take(c, m.admit(cmp.Or(c.Claim, password))) },
		Accepts:   func(claim string) bool { return m.admit(claim) != nil },
		ProxyPort: proxy.(*net.TCPAddr).Port, Warn: m.tallies.warnAll,
	})
	if err == nil {
		m.ProgramAt = c.ProgramAt
	} else if !errors.Is(err, errors.ErrUnsupported) {
		m.tallies.warnAll(withoutCatch(err))
	}
	return c
}

func withoutCatch(cause error) string {
	return fmt.Sprintf("the catch cannot be had here (%v), so a program that ignores HTTPS_PROXY is not counted.",
		cause)
}

// ProbeCatch says why a run of a home would have no catch. It gives nothing if a run would have one.
func ProbeCatch(home string) string {
	if loadSettings(home).noCatch {
		return "the config switches the catch off, so a program that ignores HTTPS_PROXY is not counted."
	}
	_, err := catch.Open(catch.Config{})
	switch {
	case err == nil || meterctl.Kind(home) == meterctl.Caught:
		return ""
	case errors.Is(err, errors.ErrUnsupported):
		return "only Linux has the catch, so a program that ignores HTTPS_PROXY is not counted."
	}
	return withoutCatch(err)
}
