//go:build linux

package main

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

// proxy is a running program that stands between the clients and the provider.
type proxy struct {
	name   string
	cmd    *exec.Cmd
	url    string
	header http.Header
	client *http.Client
}

const chatURL = "https://api.openai.com/v1/chat/completions"

func endsWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }

// startProxy starts a program that prints its address as a proxy.
func (b bench) startProxy(name string, rig *providers.Rig, program string, args ...string) *proxy {
	cmd := exec.Command(b.path(program), args...)
	cmd.Env, cmd.SysProcAttr = append(rig.Env(), "HOME="+string(b), "PATH=/usr/bin:/bin"), endsWithUs()
	out := must(cmd.StdoutPipe())
	check(cmd.Start())
	address := must(url.Parse(strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n')))))
	// Each client keeps one connection, so certificates play no part in the figures.
	transport := &http.Transport{Proxy: http.ProxyURL(address), TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, MaxIdleConnsPerHost: 64, DisableCompression: true}
	return &proxy{name, cmd, chatURL, http.Header{}, &http.Client{Transport: transport}}
}

func (b bench) startMeter(rig *providers.Rig, home string) *proxy {
	return b.startProxy("the meter", rig, "vaduno-hook", "run", "--home", home, "--", "sh", "-c", `echo "$HTTPS_PROXY"; exec sleep 100000`)
}

func (b bench) startBare(rig *providers.Rig) *proxy {
	key, template := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), &x509.Certificate{}
	cert := &pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))}
	private := &pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}
	check(os.WriteFile(b.path("bare.pem"), append(pem.EncodeToMemory(cert), pem.EncodeToMemory(private)...), 0o600))
	return b.startProxy("the bare proxy", rig, "bare", b.path("bare.pem"))
}

// startPortkey starts Portkey's gateway. It is no proxy, so it is spared TLS on both sides.
func (b bench) startPortkey(rig *providers.Rig, folder string) *proxy {
	cmd := exec.Command("node", folder+"/node_modules/@portkey-ai/gateway/build/start-server.js", "--port=8787", "--headless")
	cmd.Env, cmd.SysProcAttr = []string{"HOME=" + string(b), "NODE_ENV=production"}, endsWithUs()
	check(cmd.Start())
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if conn, err := net.Dial("tcp", "127.0.0.1:8787"); err == nil {
			check(conn.Close())
			break
		} else if time.Since(began) > 30*time.Second {
			panic(fmt.Sprint("Portkey's gateway did not start: ", err))
		}
	}
	header := http.Header{"X-Portkey-Provider": {"openai"}, "X-Portkey-Custom-Host": {rig.URL + "/v1"}}
	return &proxy{"Portkey", cmd, "http://127.0.0.1:8787/v1/chat/completions", header, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}}
}

func (p *proxy) stop() {
	check(p.cmd.Process.Signal(syscall.SIGTERM))
	_ = p.cmd.Wait() // It ends by that signal.
}

// open sends a small chat request, and returns once the first byte of the answer's body has come.
func (p *proxy) open(stream bool) io.ReadCloser {
	const chat = `{"model":"gpt-4o-mini","max_tokens":20,"stream":%v,"messages":[{"role":"user","content":"Name three rivers of Europe, and the sea that each flows into."}]}`
	req := must(http.NewRequest(http.MethodPost, p.url, strings.NewReader(fmt.Sprintf(chat, stream))))
	req.Header = p.header.Clone()
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer made-up-key")
	res := must(p.client.Do(req)) //nolint:bodyclose // finish closes it.
	if res.StatusCode != http.StatusOK {
		panic(fmt.Sprintf("%s answered %s: %s", p.name, res.Status, must(io.ReadAll(res.Body))))
	}
	must(io.ReadFull(res.Body, make([]byte, 1)))
	return res.Body
}

func finish(body io.ReadCloser) {
	must(io.Copy(io.Discard, body))
	check(body.Close())
}
