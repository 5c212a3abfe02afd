// Package transport sends a member's requests to its team's server. It runs as `vaduno-server request`,
// so that vaduno-hook need not link net/http and TLS.
package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/team"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// maxMessage bounds what is read from the hook and from the server.
const maxMessage = 16 << 20

// Relay reads one [team.Request], sends it, and writes the answer as a [team.Response].
func Relay(ctx context.Context, in io.Reader, out io.Writer) error {
	input, err := io.ReadAll(io.LimitReader(in, maxMessage))
	if err != nil {
		return err
	}
	var req team.Request
	if err := wire.Decode(input, &req); err != nil {
		return err
	}
	if err := team.CheckURL(req.URL); err != nil {
		return err
	}
	ctx, cancel := context.WithDeadline(ctx, req.Deadline)
	defer cancel()
	sent, err := http.NewRequestWithContext(ctx, req.Method, strings.TrimRight(req.URL, "/")+req.Path,
		bytes.NewReader(req.Body))
	if err != nil {
		return err
	}
	sent.Header.Set("Authorization", "Bearer "+req.Token)
	sent.Header.Set("Content-Type", "application/json")

	// A transport by itself follows no redirect and uses no proxy, so the token goes only where it was meant to.
	transport := &http.Transport{TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12}}
	if req.CA != "" {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(req.CA)) {
			return errors.New("the file given as --ca-cert holds no PEM certificate")
		}
	}
	response, err := transport.RoundTrip(sent)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxMessage))
	if err != nil {
		return err
	}
	if !wire.Raw(body).IsValid() {
		return fmt.Errorf("%s answered %s, and not in JSON", req.URL, response.Status)
	}
	return wire.WriteLine(out, team.Response{Status: response.StatusCode, Body: body})
}
