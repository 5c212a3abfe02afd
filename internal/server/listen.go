package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// Listen opens an address and gives its URL. It uses TLS if there is a certificate, and requires one off loopback.
func Listen(address string, cert *tls.Certificate) (listener net.Listener, url string, err error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, "", fault.Hint(err, "write --listen as HOST:PORT")
	}
	if cert == nil && !team.IsLoopback(host) {
		return nil, "", fault.Hint(errors.New("TLS is required off loopback"),
			"give --tls-cert and --tls-key, or listen on 127.0.0.1 behind a proxy with --host NAME")
	}
	listener, err = net.Listen("tcp", address)
	if err != nil {
		return nil, "", fault.Hint(err, "choose another address with --listen")
	}
	if cert == nil {
		return listener, "http://" + listener.Addr().String(), nil
	}
	return tls.NewListener(listener, &tls.Config{
		Certificates: []tls.Certificate{*cert}, MinVersion: tls.VersionTLS12,
	}), "https://" + listener.Addr().String(), nil
}

// Serve answers requests until the context given to [New] ends, and then lets the requests in flight finish.
func (s *Server) Serve(listener net.Listener) error {
	defer s.notices.Close()
	server := &http.Server{
		Handler: s, ErrorLog: slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: 16 << 10,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 15 * time.Second, WriteTimeout: 30 * time.Second,
		IdleTimeout: time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-s.stopping:
	}
	ending, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	return server.Shutdown(ending)
}
