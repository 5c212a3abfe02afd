// Command bare is what the meter is measured against: a proxy that opens TLS, forwards each request, and prices
// nothing. It takes a PEM file with a certificate and its key, and prints its process's id and its address.
package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"sync"
)

type queue struct {
	net.Listener
	conns chan net.Conn
}

func (q queue) Accept() (net.Conn, error) { return <-q.conns, nil }

type buffers struct{ sync.Pool }

func (b *buffers) Get() []byte  { return b.Pool.Get().(*[8 << 10]byte)[:] }
func (b *buffers) Put(p []byte) { b.Pool.Put((*[8 << 10]byte)(p)) }

func main() {
	cert, err := tls.LoadX509KeyPair(os.Args[1], os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d http://%s\n", os.Getpid(), listener.Addr())
	opened, config := queue{listener, make(chan net.Conn)}, &tls.Config{Certificates: []tls.Certificate{cert}}
	go func() {
		log.Fatal(http.Serve(opened, &httputil.ReverseProxy{
			Rewrite: func(p *httputil.ProxyRequest) { p.Out.URL.Scheme, p.Out.URL.Host = "https", p.In.Host },
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, DisableCompression: true,
				MaxIdleConnsPerHost: 256,
			},
			BufferPool: &buffers{sync.Pool{New: func() any { return new([8 << 10]byte) }}},
			ErrorLog:   log.New(io.Discard, "", 0),
		}))
	}()
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err == nil {
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			opened.conns <- tls.Server(conn, config)
		}
	})))
}
