package deliver

import (
	"crypto/tls"
	"net/http"

	"github.com/nicholas-fedor/shoutrrr/pkg/services/push/ntfy"
	"github.com/nicholas-fedor/shoutrrr/pkg/types"
)

// useProxy makes a service obey this process's proxy variables. Most do already, but the senders for ntfy, Gotify and
// Mattermost build transports of their own that do not.
func useProxy(service types.Service) {
	switch s := service.(type) {
	case *ntfy.Service: // This service has no accessor for its HTTP client.
		s.SetHTTPClient(&http.Client{Timeout: sendTimeout, Transport: &http.Transport{
			Proxy:           http.ProxyFromEnvironment,
			TLSClientConfig: &tls.Config{InsecureSkipVerify: s.Config.DisableTLSVerification},
		}})
	case interface{ GetHTTPClient() *http.Client }:
		transport, own := s.GetHTTPClient().Transport.(*http.Transport)
		if own {
			transport.Proxy = http.ProxyFromEnvironment
		}
	}
}
