package fallback

import (
	"bufio"
	"cmp"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/meter/paidhosts"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// conn is a TCP connection.
type conn interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// proxy speaks just enough HTTP to pass one request or one tunnel on, because the hook must not link net/http.
type proxy struct {
	home string
	// url has the password that a client must send.
	url *url.URL
}

func authorization(proxy *url.URL) string {
	password, _ := proxy.User.Password()
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password))
}

// request is the head of a client's request.
type request struct {
	method, version string
	// target has no scheme in a CONNECT.
	target *url.URL
	// headers leaves out those that concern only the proxy or the connection.
	headers       []string
	authorization string
}

const longestHead = 64 << 10

func readRequest(from *bufio.Reader) (r request, err error) {
	var lines []string
	for size := 0; ; {
		line, err := from.ReadSlice('\n')
		size += len(line)
		if err != nil || size > longestHead {
			return r, errors.New("the request is cut off or too long")
		}
		trimmed := strings.TrimSpace(string(line))
		if trimmed == "" {
			break
		}
		lines = append(lines, trimmed)
	}
	if len(lines) == 0 || len(strings.Fields(lines[0])) != 3 {
		return r, errors.New("the request is not HTTP")
	}
	for _, line := range lines[1:] {
		name, value, _ := strings.Cut(line, ":")
		switch strings.ToLower(name) {
		case "proxy-authorization":
			r.authorization = strings.TrimSpace(value)
		case "proxy-connection", "connection":
		default:
			r.headers = append(r.headers, line)
		}
	}
	first := strings.Fields(lines[0])
	r.method, r.version = first[0], first[2]
	if r.method == "CONNECT" {
		first[1] = "//" + first[1]
	}
	r.target, err = url.Parse(first[1])
	return r, err
}

// head writes the request again for the next hop. That must then close the connection, because the client's next
// request may be for another host.
func (r request) head(target string) string {
	lines := append([]string{r.method + " " + target + " " + r.version}, r.headers...)
	if r.method != "CONNECT" {
		lines = append(lines, "Connection: close")
	}
	return strings.Join(lines, "\r\n") + "\r\n\r\n"
}

func (p proxy) serve(client conn) {
	defer func() { _ = client.Close() }()
	refuse := func(status, message string) {
		fmt.Fprintf(client, "HTTP/1.1 %s\r\nProxy-Authenticate: Basic realm=\"vaduno\"\r\nContent-Length: %d\r\n"+
			"Connection: close\r\n\r\n%s", status, len(message), message)
	}
	sent := bufio.NewReaderSize(client, longestHead)
	r, err := readRequest(sent)
	switch {
	case err != nil:
		refuse("400 Bad Request", "vaduno: "+text.Safe(err.Error()))
		return
	case subtle.ConstantTimeCompare([]byte(r.authorization), []byte(authorization(p.url))) == 0:
		refuse("407 Proxy Authentication Required", "vaduno: UNAUTHORIZED: send the password that is in HTTPS_PROXY.")
		return
	case p.isPaid(r.target.Hostname()):
		// Of a refused tunnel, most clients show only the status line.
		const why = "vaduno: the meter is not running, so paid requests are refused. Run 'vaduno-hook doctor'."
		refuse("402 "+why, why)
		return
	}
	far, err := open(r, client)
	if err != nil {
		refuse("502 Bad Gateway", text.Safe(fmt.Sprintf("vaduno: HOST_UNREACHABLE: %s: %v", r.target.Host, err)))
		return
	}
	defer func() { _ = far.Close() }()
	go func() {
		_, _ = io.Copy(far, sent)
		_ = far.CloseWrite()
	}()
	_, _ = io.Copy(client, far)
}

// isPaid goes by the last valid config, as the meter does, and by the starter config if there never was one.
func (p proxy) isPaid(host string) bool {
	c, _ := config.Load(p.home)
	if c == nil {
		c, _ = config.Parse("starter", config.Starter("USD"))
	}
	settings, err := c.Meter()
	return err != nil || settings.Opens(paidhosts.Name(host))
}

// open connects to a request's host, or to the user's own proxy, and sends what comes before the client's own bytes.
func open(r request, client io.Writer) (conn, error) {
	isTunnel := r.method == "CONNECT"
	via, err := upstream(r.target.Hostname(), isTunnel)
	if err != nil {
		return nil, err
	}
	next := cmp.Or(via, r.target)
	if next.Scheme != "http" && next.Scheme != "" {
		return nil, fmt.Errorf("only the meter can speak %s, and it is not running", next.Scheme)
	}
	far, err := dial(next.Hostname(), cmp.Or(next.Port(), "80"))
	if err != nil {
		return nil, err
	}
	// If one of these writes fails, so does the copying that follows.
	switch {
	case via != nil:
		if via.User != nil {
			r.headers = append(r.headers, "Proxy-Authorization: "+authorization(via))
		}
		_, _ = io.WriteString(far, r.head(strings.TrimPrefix(r.target.String(), "//")))
	case isTunnel:
		_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	default:
		_, _ = io.WriteString(far, r.head(r.target.RequestURI()))
	}
	return far, nil
}

// upstream gives the proxy that the session's host was started with, or nil if a host is reached directly.
func upstream(host string, isTunnel bool) (*url.URL, error) {
	variable := func(name string) string { return cmp.Or(os.Getenv(name), os.Getenv(strings.ToLower(name))) }
	address := variable("HTTP_PROXY")
	if isTunnel {
		address = cmp.Or(variable("HTTPS_PROXY"), variable("ALL_PROXY"))
	}
	exempts := func(entry string) bool {
		entry = paidhosts.Name(strings.TrimSpace(entry))
		return entry == "*" || strings.HasSuffix("."+paidhosts.Name(host), "."+strings.TrimLeft(entry, "*."))
	}
	if address == "" || slices.ContainsFunc(strings.Split(variable("NO_PROXY"), ","), exempts) {
		return nil, nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	via, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("the upstream proxy's address is not a URL") // The error would quote its password.
	}
	return via, nil
}
