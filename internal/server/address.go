package server

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// CheckHost refuses a value of --host that no request could match.
func CheckHost(name string) error {
	u, err := url.Parse("https://" + name)
	if err != nil || u.Host != name || u.Hostname() == "" {
		return fault.Hint(fmt.Errorf("--host %q is not a host name", name),
			"write it as NAME or NAME:PORT, without https:// or a path")
	}
	return nil
}

// Addresses gives the URLs of a server for a browser on this machine, and for one on another device.
// Either is empty if there is none. listening is the URL that [Listen] gave.
func Addresses(listening string, cert *tls.Certificate, hosts []string) (here, elsewhere string) {
	u, _ := url.Parse(listening) // Listen made it.
	ip, _ := netip.ParseAddr(u.Hostname())
	if ip.IsLoopback() {
		if len(hosts) > 0 { // Only a tunnel or a proxy can bring a request for that name to loopback.
			elsewhere = "https://" + hosts[0]
		}
		return listening, elsewhere
	}
	names := slices.Concat(hosts, cert.Leaf.DNSNames)
	for _, ip := range cert.Leaf.IPAddresses {
		names = append(names, ip.String())
	}
	for _, name := range names {
		host := hostname(name)
		if !strings.Contains(host, "*") && !team.IsLoopback(host) {
			_, port, _ := net.SplitHostPort(name)
			return "", "https://" + net.JoinHostPort(host, cmp.Or(port, u.Port()))
		}
	}
	if ip.IsUnspecified() {
		return "https://localhost:" + u.Port(), ""
	}
	return listening, ""
}

// hostname leaves out the port of an address, if it has one.
func hostname(address string) string {
	host, _, err := net.SplitHostPort(address)
	if err == nil {
		return host
	}
	return strings.Trim(address, "[]")
}
