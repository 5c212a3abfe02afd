package providers

import (
	"crypto/tls"
	"net"
)

// Names are the providers that tests reach by name, and [EchoHost].
var Names = []string{
	"api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com", "api.stripe.com", "api.twilio.com",
	EchoHost,
}

// Listen makes the rig answer on ports 443 and 80 of an address too, as whichever host a client asks for.
func (r *Rig) Listen(address string) error {
	secure, err := tls.Listen("tcp", net.JoinHostPort(address, "443"), &tls.Config{
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			if hello.ServerName == "" {
				return r.ca.configFor(address)
			}
			return r.ca.configFor(hello.ServerName)
		},
	})
	if err != nil {
		return err
	}
	go func() { _ = r.server.Serve(secure) }()
	plain, err := net.Listen("tcp", net.JoinHostPort(address, "80"))
	if err != nil {
		return err
	}
	go func() { _ = r.server.Serve(plain) }()
	return nil
}
