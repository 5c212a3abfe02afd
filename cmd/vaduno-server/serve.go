package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/server"
	"github.com/vaduno/vaduno-hook/internal/team"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "serve the dashboard and the API (the default command)",
		Flags: []cli.Flag{
			postgresFlag(),
			&cli.StringFlag{Name: "listen", Value: "127.0.0.1:7420", Usage: "the `ADDRESS` to listen on; off loopback it needs TLS"},
			&cli.StringFlag{Name: "tls-cert", Usage: "a PEM certificate `FILE`"},
			&cli.StringFlag{Name: "tls-key", Usage: "its PEM key `FILE`"},
			&cli.StringSliceFlag{Name: "host", Usage: "a host `NAME` to answer to, beside loopback and the certificate's"},
			&cli.Float64Flag{Name: "rate", Value: 100, Usage: "`N` requests a second for each token, in bursts of twice that"},
		},
		Action: serve,
	}
}

func serve(c *cli.Context) error {
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	home, err := command.Home(c)
	if err != nil {
		return err
	}
	if rate := c.Float64("rate"); !(rate > 0 && rate <= 1e9) {
		return command.UsageError(c, "--rate must be above zero")
	}
	opts := server.Options{Home: home, Rate: c.Float64("rate"), Log: slog.New(slog.NewTextHandler(os.Stderr, nil))}
	listener, address, err := listen(c, &opts)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	opts.SignIn = func(secret string) {
		fmt.Printf("Dashboard: %s/#token=%s\n", address, secret)
		if out, err := os.Stdout.Stat(); err == nil && out.Mode().IsRegular() {
			opts.Log.Warn("the sign-in link went to a file, where an agent could read it: run the dashboard in a terminal")
		}
	}
	if c.String("postgres") != "" {
		if opts.Team, err = openTeam(c); err != nil {
			return err
		}
		defer opts.Team.Close()
	} else if team.Joined(home) {
		return fault.Hint(errors.New("this home belongs to a team, so it has no ledger to show"), "open the team server's address in a browser")
	}
	handler, err := server.New(ctx, opts)
	if err != nil {
		return err
	}
	if opts.Team != nil {
		fmt.Printf("Serving the team at %s\n", address)
	}
	return serveUntil(ctx, listener, &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(opts.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: 16 << 10,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 15 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute,
	})
}

// listen opens the address, and sets the host names that the server answers to.
func listen(c *cli.Context, opts *server.Options) (listener net.Listener, address string, err error) {
	host, _, err := net.SplitHostPort(c.String("listen"))
	if err != nil {
		return nil, "", command.UsageError(c, "--listen: write HOST:PORT")
	}
	var cert tls.Certificate
	secure := c.IsSet("tls-cert") || c.IsSet("tls-key")
	if secure {
		if cert, err = tls.LoadX509KeyPair(c.String("tls-cert"), c.String("tls-key")); err != nil {
			return nil, "", fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
	} else if !team.IsLoopback(host) {
		return nil, "", fault.Hint(errors.New("TLS is required off loopback"), "give --tls-cert and --tls-key, or listen on 127.0.0.1 behind a proxy with --host NAME")
	}
	names := c.StringSlice("host")
	opts.ServesHost = func(host string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, host) }) || secure && cert.Leaf.VerifyHostname(host) == nil
	}
	if listener, err = net.Listen("tcp", c.String("listen")); err != nil {
		return nil, "", fault.Hint(err, "choose another address with --listen")
	}
	if secure {
		return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}), "https://" + listener.Addr().String(), nil
	}
	return listener, "http://" + listener.Addr().String(), nil
}

// serveUntil lets the requests in flight finish once the context ends.
func serveUntil(ctx context.Context, listener net.Listener, s *http.Server) error {
	failed := make(chan error, 1)
	go func() { failed <- s.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ending, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	return s.Shutdown(ending)
}
