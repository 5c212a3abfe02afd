//go:build linux

package main

import (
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
	"syscall"
	"time"

	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

// proxy is a running program that stands between the clients and the provider.
type proxy struct {
	name string
	cmd  *exec.Cmd
	// pid is the process that does the work. For the meter, that is the parent of the run's command.
	pid    int
	client *http.Client
	// redirect, if set, addresses a request to a gateway.
	redirect func(*http.Request)
}

func endsWithUs() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }

// startProxy starts a program that prints the id of the proxy's process, and its address.
func (b bench) startProxy(name string, rig *providers.Rig, program string, args ...string) *proxy {
	cmd := exec.Command(b.path(program), args...)
	cmd.Env, cmd.SysProcAttr = append(rig.Env(), "HOME="+string(b), "PATH=/usr/bin:/bin"), endsWithUs()
	out := must(cmd.StdoutPipe())
	check(cmd.Start())
	var pid int
	var address string
	must(fmt.Fscanln(out, &pid, &address))
	// Each client keeps one connection, so certificates play no part in the figures.
	transport := &http.Transport{
		Proxy: http.ProxyURL(must(url.Parse(address))), TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		MaxIdleConnsPerHost: 64, DisableCompression: true,
	}
	return &proxy{name: name, cmd: cmd, pid: pid, client: &http.Client{Transport: transport}}
}

func (b bench) startMeter(rig *providers.Rig, home string) *proxy {
	return b.startProxy("the meter", rig, "vaduno-hook", "run", "--home", home, "--",
		"sh", "-c", `echo "$PPID $HTTPS_PROXY"; exec sleep 100000`)
}

// selfSigned gives a certificate and its key.
func selfSigned() []byte {
	key, template := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), &x509.Certificate{}
	cert := &pem.Block{
		Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)),
	}
	private := &pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}
	return append(pem.EncodeToMemory(cert), pem.EncodeToMemory(private)...)
}

func (b bench) startBare(rig *providers.Rig) *proxy {
	check(os.WriteFile(b.path("bare.pem"), selfSigned(), 0o600))
	return b.startProxy("the bare proxy", rig, "bare", b.path("bare.pem"))
}

// startPortkey starts Portkey's gateway. It is no proxy, so it is spared TLS on both sides.
func (b bench) startPortkey(rig *providers.Rig, folder string) *proxy {
	cmd := exec.Command("node", folder+"/node_modules/@portkey-ai/gateway/build/start-server.js", "--port=8787",
		"--headless")
	cmd.Env, cmd.SysProcAttr = []string{"HOME=" + string(b), "NODE_ENV=production"}, endsWithUs()
	check(cmd.Start())
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		conn, err := net.Dial("tcp", "127.0.0.1:8787")
		if err == nil {
			check(conn.Close())
			break
		} else if time.Since(began) > 30*time.Second {
			panic(fmt.Sprint("Portkey's gateway did not start: ", err))
		}
	}
	gateway := must(url.Parse("http://127.0.0.1:8787/v1/chat/completions"))
	redirect := func(req *http.Request) {
		req.URL, req.Host = gateway, ""
		req.Header.Set("X-Portkey-Provider", "openai")
		req.Header.Set("X-Portkey-Custom-Host", rig.URL+"/v1")
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}
	return &proxy{"Portkey", cmd, cmd.Process.Pid, client, redirect}
}

func (p *proxy) stop() {
	check(p.cmd.Process.Signal(syscall.SIGTERM))
	_ = p.cmd.Wait() // It ends by that signal.
}

// open sends a request, and returns once the first byte of the answer's body has come.
func (p *proxy) open(e exchange) io.ReadCloser {
	req := e.request()
	if p.redirect != nil {
		p.redirect(req)
	}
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
