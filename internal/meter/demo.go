package meter

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const demoConfig = `version = 1
policy = { currency = "USD", limits = [{ amount = "20.00", per = "24h" }] }
`

// demoProvider answers in place of the network.
type demoProvider struct{}

func (demoProvider) RoundTrip(r *http.Request) (*http.Response, error) {
	const answer = `{"model":"gpt-4o","choices":[{"message":{"content":"Not good enough yet."}}],"usage":{"prompt_tokens":9,"completion_tokens":950}}`
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Request: r,
		Body: io.NopCloser(strings.NewReader(answer)), ContentLength: int64(len(answer)),
	}, nil
}

// Demo sends a loop that never ends through a real meter on a scratch home, to a provider that is only played.
func Demo(ctx context.Context, out io.Writer) error {
	home, err := scratchHome(demoConfig)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(home) }()
	m, err := newMeter(home, []byte(rand.Text()))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	m.Upstream.Played = demoProvider{}
	m.Serve(listener)
	address, err := url.Parse(m.begin(ctx, listener.Addr().String(), identity{},
		Job{Budget: new(2 * policy.Unit)}).Proxy)
	if err != nil {
		return err
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(m.Authority.PEM())
	script := &http.Transport{Proxy: http.ProxyURL(address), TLSClientConfig: &tls.Config{RootCAs: trusted}}

	fmt.Fprint(out, "Now a script asks a model to improve an answer, in a loop that never ends. "+
		"The provider is only played, offline.\n\n",
		"$ vaduno-hook run --budget 2 -- python improve.py\n")
	err = demoLoop(ctx, script, out)
	m.end()
	if err == nil {
		summary := m.tallies.whole()
		summary.Refusals = nil // The script has just printed its one refusal.
		summary.Print(out)
	}
	return err
}

func demoLoop(ctx context.Context, script *http.Transport, out io.Writer) error {
	const chat = `{"model":"gpt-4o","max_tokens":1000,"messages":[{"role":"user","content":"Try again."}]}`
	for n := 1; n < 10_000; n++ {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://api.openai.com/v1/chat/completions",
			strings.NewReader(chat))
		if err != nil {
			return err
		}
		res, err := script.RoundTrip(req)
		if err != nil {
			return err
		}
		body, err := io.ReadAll(res.Body)
		err = errors.Join(err, res.Body.Close())
		if err != nil {
			return err
		}
		if res.StatusCode != http.StatusOK {
			var refusal struct {
				Message string `json:"message"`
			}
			err := wire.Decode(body, &refusal)
			report.Line(out, "request %d: %s: %s", n, res.Status, refusal.Message)
			return err
		}
		if n == 1 || n%50 == 0 {
			report.Line(out, "request %d: %s", n, res.Status)
		}
	}
	return errors.New("the meter did not stop the loop")
}
