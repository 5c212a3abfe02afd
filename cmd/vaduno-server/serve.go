package main

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/server"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "serve the dashboard and the API (the default command)",
		Flags: []cli.Flag{
			postgresFlag(),
			&cli.StringFlag{
				Name: "listen", Value: "127.0.0.1:7420", Usage: "the `ADDRESS` to listen on; off loopback it needs TLS",
			},
			&cli.StringFlag{Name: "tls-cert", Usage: "a PEM certificate `FILE`"},
			&cli.StringFlag{Name: "tls-key", Usage: "its PEM key `FILE`"},
			&cli.StringSliceFlag{
				Name:  "host",
				Usage: "a host `NAME` to answer to, such as a tunnel's, beside loopback and the certificate's",
			},
			&cli.Float64Flag{
				Name: "rate", Value: 100, Usage: "`N` requests a second for each token, in bursts of twice that",
			},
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
	rate := c.Float64("rate")
	if !(rate > 0 && rate <= 1e9) {
		return command.UsageError(c, "--rate must be above zero")
	}
	opts := server.Options{
		Home: home, Hosts: c.StringSlice("host"), Rate: c.Float64("rate"), Version: command.Version(),
		Log: slog.New(slog.NewTextHandler(os.Stderr, nil)), Prices: pricesIn(home),
	}
	for _, name := range opts.Hosts {
		if err := server.CheckHost(name); err != nil {
			return err
		}
	}
	if c.IsSet("tls-cert") || c.IsSet("tls-key") {
		cert, err := tls.LoadX509KeyPair(c.String("tls-cert"), c.String("tls-key"))
		if err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		opts.Cert = &cert
	}
	listener, address, err := server.Listen(c.String("listen"), opts.Cert)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	here, elsewhere := server.Addresses(address, opts.Cert, opts.Hosts)
	address = cmp.Or(here, elsewhere)
	opts.SignIn = func(secret string) {
		line := fmt.Sprintf("Dashboard: %s/#token=%s", address, secret)
		if here != "" && elsewhere != "" {
			line += fmt.Sprintf("  or, from another device: %s/#token=%s", elsewhere, secret)
		}
		fmt.Println(line)
		out, err := os.Stdout.Stat()
		if err == nil && out.Mode().IsRegular() {
			opts.Log.Warn("the sign-in link went to a file, where an agent could read it: " +
				"run the dashboard in a terminal")
		}
	}
	if c.String("postgres") != "" {
		opts.Team, err = openTeam(c)
		if err != nil {
			return err
		}
		defer opts.Team.Close()
	}
	s, err := server.New(ctx, opts)
	if err != nil {
		return err
	}
	if opts.Team != nil {
		fmt.Printf("Serving the team at %s\n", address)
	}
	return s.Serve(listener)
}
