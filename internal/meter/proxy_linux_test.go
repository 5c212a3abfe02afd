package meter_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func TestARefusalIsA402ThatSDKsCanRead(t *testing.T) {
	h := newHome(t, strings.Replace(tenDollars, "limits", `per_transaction = "0.005", limits`, 1))
	j := h.Start()
	for code, body := range map[string]string{
		"PER_TXN_LIMIT_EXCEEDED": chat(6), "PAYLOAD_INVALID": `{"model":`,
	} {
		res, err := j.RoundTrip(metered.Request(t.Context(), chatURL, body))
		h.Must(err)
		data, _ := io.ReadAll(res.Body)
		h.Must(res.Body.Close())
		var refusal struct {
			Message string            `json:"message"`
			Error   map[string]string `json:"error"`
		}
		h.Must(wire.Decode(data, &refusal))
		h.want(fmt.Sprintln(res.StatusCode, res.Header.Get("Content-Type"), res.Header.Get("X-Should-Retry"),
			refusal.Error["code"]), "402 application/json false "+code)
		h.want(refusal.Message, "vaduno: "+code)
		h.want(refusal.Error["message"], refusal.Message)
	}
	seen := h.Seen("api.openai.com")
	if seen.Requests > 0 {
		t.Errorf("the provider saw %+v", seen)
	}
}

func TestEverySpellingOfAPaidHostIsCounted(t *testing.T) {
	h := newHome(t, tenDollars)
	h.Env = append(h.Env, "HTTP_PROXY="+h.URL)
	j := h.Start("--budget", "1")
	for _, origin := range []string{
		"https://API.%s.Com", "https://api.%s.com.", "https://api.%s.com:443", "https://api.%s.com:0443",
		"http://api.%s.com",
	} {
		h.want(j.Send(fmt.Sprintf(origin, "OpenAI")+"/v1/chat/completions", chat(1)), "200 ")
		h.want(j.Send(fmt.Sprintf(origin, "stripe")+"/v1/refunds", "charge=ch_1&amount=500"), "402 ", "BUDGET_EXCEEDED")
	}
	h.want(j.Send("https://api.openai.com:8443/v1//chat/../chat/completions?a=b", chat(1000)), "402 ")
	j.End()
	h.wantExact()
}

func TestARequestGoesToTheHostThatWasPriced(t *testing.T) {
	h := newHome(t, tenDollars)
	j := h.Start()
	req := metered.Request(t.Context(), "https://api.stripe.com/v1/other", chat(1))
	req.Host = "api.openai.com"
	h.want(j.Do(req), "404 ")
	req = metered.Request(t.Context(), chatURL, chat(1))
	req.Host = providers.EchoHost
	h.want(j.Do(req), "200 ", "chat.completion")
	h.want(fmt.Sprint(h.Seen("api.stripe.com"), h.Seen("api.openai.com")), "{1 HTTP/2.0} {1 HTTP/2.0}")
	j.End()
	h.wantExact()
}

// issuer gives who signed the certificate that a script is shown for a host.
func (h home) issuer(s metered.Script, host string) string {
	res, err := s.RoundTrip(metered.Request(h.T.Context(), "https://"+host+"/v1/models", ""))
	h.Must(err)
	h.Must(res.Body.Close())
	return res.TLS.PeerCertificates[0].Issuer.CommonName
}

func TestOnlyPaidHostsAreOpened(t *testing.T) {
	h := newHome(t, tenDollars+"[meter]\nhosts = { \"*.corp.example\" = \"openai\" }\npass = [\"api.groq.com\"]\n")
	j := h.Start()
	for host, issuer := range map[string]string{
		"llm.corp.example": "vaduno", "api.anthropic.com": "vaduno", "api.stripe.com": "vaduno",
		"api.groq.com": "Test providers", providers.EchoHost: "Test providers",
		"api.openai.com.example": "Test providers",
	} {
		h.want(h.issuer(j.Script, host), issuer)
	}
	h.want(j.Send("https://llm.corp.example/v1/chat/completions", chat(1)), "200 ")
	counted := h.Billed()
	h.want(j.Send("https://api.groq.com/openai/v1/chat/completions", chat(1)), "200 ")
	h.want(j.End(), "vaduno: 1 paid request, "+counted.In("USD"))
}

func TestTheAuthorityCanVouchOnlyForPaidHosts(t *testing.T) {
	h := newHome(t, tenDollars)
	h.Start().End()
	path := filepath.Join(h.Dir, "meter", "authority.pem")
	pair, err := tls.LoadX509KeyPair(path, path)
	h.Must(err)
	ca, roots := pair.Leaf, x509.NewCertPool()
	roots.AddCert(ca)
	for name, valid := range map[string]bool{
		"api.openai.com": true, "api.stripe.com": true, "openai.com": false, "bank.example": false,
	} {
		der, err := x509.CreateCertificate(nil, &x509.Certificate{
			SerialNumber: ca.SerialNumber, DNSNames: []string{name}, NotBefore: ca.NotBefore, NotAfter: ca.NotAfter,
		}, ca, ca.PublicKey, pair.PrivateKey)
		h.Must(err)
		leaf, err := x509.ParseCertificate(der)
		h.Must(err)
		if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name}); (err == nil) != valid {
			t.Errorf("%s: %v", name, err)
		}
	}
	info, err := os.Stat(path)
	h.Must(err)
	h.want(fmt.Sprint(info.Mode(), ca.PermittedDNSDomainsCritical, ca.ExcludedIPRanges),
		"-rw------- true [0.0.0.0/0 ::/0]")
}

// Every other test shows that the meter uses the proxy and the roots that it inherits, since nothing else leads
// anywhere.
func TestAProviderThatCannotBeTrustedOrReachedCostsNothing(t *testing.T) {
	h := newHome(t, tenDollars)
	inherited := h.Env
	for cause, env := range map[string][]string{
		"unknown authority": slices.DeleteFunc(slices.Clone(inherited), func(v string) bool {
			return strings.HasSuffix(v, h.CAFile)
		}),
		"connection refused": append(slices.Clone(inherited), "HTTPS_PROXY=http://127.0.0.1:1"),
	} {
		h.Env = env
		j := h.Start()
		h.want(j.Send(chatURL, chat(1)), "502 ", "HOST_UNREACHABLE", cause)
		h.want(j.Send(refundURL, "charge=ch_1&amount=500"), "502 ", cause)
		j.End()
	}
	h.wantExact()
}

func TestAClientWithoutThePasswordReachesNobody(t *testing.T) {
	h := newHome(t, tenDollars)
	j, other := h.Start(), h.Start()
	for _, user := range []*url.Userinfo{nil, url.UserPassword("vaduno", "guess"), other.Proxy.User} {
		s := metered.Script{Transport: j.Clone()}
		s.Transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: j.Proxy.Host, User: user})
		h.want(s.Send(chatURL, chat(1)), "Proxy Authentication Required")
		h.want(s.Send("https://"+providers.EchoHost, ""), "Proxy Authentication Required")
		h.want(s.Send("http://api.openai.com/v1/models", ""), "407 ", "HTTPS_PROXY")
	}
	h.want(fmt.Sprint(h.Seen("api.openai.com").Requests, h.Seen(providers.EchoHost).Requests), "0 0")
}

func TestRulesJudgeOpenedRequests(t *testing.T) {
	h := newHome(t, tenDollars)
	j := h.Start()
	h.want(j.Send(refundURL, "charge=ch_1&amount=700"), "200 ", "succeeded")
	h.want(j.Send(refundURL, "charge=ch_2&amount=700"), "402 ", "BUDGET_EXCEEDED")
	h.want(j.Send(refundURL, "charge=ch_2"), "402 ", "INTENT_RESOLVE_FAILED")
	h.Hook(func(c *providers.Call) { c.Status = http.StatusBadRequest })
	h.want(j.Send(refundURL, "charge=ch_3&amount=100"), "400 ")
	h.wantExact()
	h.Hook(func(c *providers.Call) { c.Status = http.StatusInternalServerError })
	h.want(j.Send(refundURL, "charge=ch_4&amount=100"), "500 ")
	h.want(j.End(), "vaduno: 3 paid requests, 8.00 USD")
	h.want(h.Run("status", "--json"), "{", `"spent":"8.00","held":"0.00"`)
}

func TestARequestNeverWaitsForItself(t *testing.T) {
	h := newHome(t,
		tenDollars+"[[rule]]\nname = \"fee\"\nhttp = \"POST api.openai.com/v1/chat/completions\"\namount = \"0.04\"\n")
	j := h.Start("--budget", "0.045")
	h.want(j.Send(chatURL, chat(4)), "402 ", "BUDGET_EXCEEDED")
	h.wantExact()
	h.want(j.Send(chatURL, strings.Replace(chat(1), "1000", "100", 1)), "200 ")
}

func TestAnUnpricedRequestNeedsAPersonEachTime(t *testing.T) {
	h := newHome(t, tenDollars)
	h.Handle("api.openai.com", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	const tune, job = "https://api.openai.com/v1/fine_tuning/jobs", `{"training_file":"file-1"}`
	j := h.Start()
	refusal := j.Send(tune, job)
	h.want(refusal, "402 ", "APPROVAL_REQUIRED", "vaduno-hook approve")
	h.want(h.Run("approvals"), "", tune+" training_file=file-1")
	h.Run("approve", regexp.MustCompile(`apr_\d+`).FindString(refusal))
	j = h.Start()
	h.want(j.Send(tune, `{"training_file":"file-2"}`), "402 ", "APPROVAL_REQUIRED")
	h.want(j.Send(tune, job), "200 ")
	h.want(j.Send(tune, job), "402 ", "APPROVAL_REQUIRED")
	h.want(fmt.Sprint(h.Seen("api.openai.com")), "{1 ")
}

func TestNoKeyPromptOrResponseIsWritten(t *testing.T) {
	h := newHome(t, strings.Replace(tenDollars, "limits", `ask_above = "0.05", per_transaction = "0.10", limits`, 1))
	j := h.Start()
	for _, body := range []string{
		chat(1), streamed(chat(1)), chat(6), chat(11), strings.TrimSuffix(chat(1), "]}"),
		strings.Replace(chat(1), "gpt-4o", "unheard-of", 1),
	} {
		j.Send(chatURL+"?key="+metered.Key, body)
	}
	j.Send("https://api.openai.com/v1/batches?key="+metered.Key, chat(1))
	for _, amount := range []string{"1", "6", "11", ""} {
		j.Send(refundURL, "reason="+prompt+"&amount="+amount)
	}
	h.Hook(func(c *providers.Call) { c.Garble = []byte(providers.Text) })
	j.Send(chatURL, chat(1))
	written := map[string]string{"the summary": j.End(), "the log": h.Run("log", "--json")}
	h.want(written["the summary"], "vaduno: 4 paid requests")
	h.Must(filepath.WalkDir(h.User, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		written[path] = string(content)
		return err
	}))
	for where, text := range written {
		for _, secret := range []string{metered.Key, prompt, providers.Text} {
			if strings.Contains(text, secret) {
				t.Errorf("%s holds %s", where, secret)
			}
		}
	}
}
