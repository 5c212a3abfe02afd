package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// findTime bounds the search for the host at an address, and foundLife is how long its answer is kept.
	findTime  = 2 * time.Second
	foundLife = time.Minute
)

// countedHostAt gives a counted host that a hello without a name would reach at a target's address, or "" if there is
// none. Some providers serve such a client by its Host header, which the meter cannot see.
func (s *Server) countedHostAt(to Target, client Client) string {
	address, err := netip.ParseAddr(to.Host)
	if err != nil {
		return "" // The client gave its proxy a name, and that is not counted.
	}
	find, known := s.found.LoadOrStore(to.hostPort, sync.OnceValue(func() string {
		ctx, cancel := context.WithTimeout(s.awaiting, findTime)
		defer cancel()
		certified := make(chan string, 1)
		go func() { certified <- s.byCertificate(ctx, address, to, client) }()
		return cmp.Or(s.byLookUp(ctx, address, client), <-certified)
	}))
	if !known {
		time.AfterFunc(foundLife, func() { s.found.Delete(to.hostPort) })
	}
	return find.(func() string)()
}

// byLookUp finds a counted host whose name leads to an address.
func (s *Server) byLookUp(ctx context.Context, address netip.Addr, client Client) string {
	names := slices.DeleteFunc(s.Domains(), func(domain string) bool { return !client.Opens(domain) })
	var all sync.WaitGroup
	for i, name := range names {
		all.Go(func() {
			addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
			if !slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap() == address.Unmap() }) {
				names[i] = ""
			}
		})
	}
	all.Wait()
	return cmp.Or(names...)
}

// byCertificate finds a counted host that the server at a public address has a certificate for. That covers the hosts
// which are known only by a pattern, or have many addresses. The user's own servers are spared the extra connection.
func (s *Server) byCertificate(ctx context.Context, address netip.Addr, to Target, client Client) string {
	if !address.IsGlobalUnicast() || address.IsPrivate() {
		return ""
	}
	far, err := s.Upstream.dial(ctx, to.hostPort)
	if err != nil {
		return ""
	}
	defer func() { _ = far.Close() }()
	secure := tls.Client(far, &tls.Config{InsecureSkipVerify: true}) //nolint:gosec // Nothing is sent on it.
	if secure.HandshakeContext(ctx) != nil {
		return ""
	}
	leaf := secure.ConnectionState().PeerCertificates[0]
	for _, name := range slices.Concat(s.Domains(), leaf.DNSNames) {
		example := strings.Replace(name, "*", "any", 1)
		if client.Opens(example) && leaf.VerifyHostname(example) == nil {
			return name
		}
	}
	return ""
}
