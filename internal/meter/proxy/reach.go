package proxy

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// Reach checks that the proxy on the way out, if there is one, takes connections. It sends nothing.
func (u *Upstream) Reach(ctx context.Context) error {
	if u.config.NoProxy == "*" {
		return nil
	}
	forAnyHost := (&httpproxy.Config{HTTPSProxy: u.config.HTTPSProxy}).ProxyFunc()
	via, err := forAnyHost(&url.URL{Scheme: "https", Host: "host.invalid"})
	if err != nil || via == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 1500*time.Millisecond)
	defer cancel()
	port := cmp.Or(via.Port(), map[string]string{"http": "80", "https": "443"}[via.Scheme], "1080")
	conn, err := u.dialer.DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), port))
	if err != nil {
		return fmt.Errorf("the upstream proxy at %s does not answer, so no HTTPS gets out: %w", via.Host, err)
	}
	return conn.Close()
}
