package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/host/stream"
)

func hostFlag() cli.Flag {
	return textFlag("host",
		"the `NAME` of the host: "+strings.Join(hosts.Names(), ", ")+" (default: "+hosts.Default().Name+")")
}

// hostOf gives the host that --host names. Along with an error it gives the default one.
func hostOf(c *cli.Context) (host.Host, error) {
	name := c.String("host")
	if name != "" {
		return hosts.Named(name)
	}
	return hosts.Default(), nil
}

// hostAmong finds the host's name in a command line that could not be parsed.
func hostAmong(args []string) string {
	for i, arg := range args {
		switch name, value, joined := strings.Cut(strings.TrimLeft(arg, "-"), "="); {
		case name != "host" || !strings.HasPrefix(arg, "-"):
		case joined:
			return value
		case i+1 < len(args):
			return args[i+1]
		}
	}
	return ""
}

// trialDoor gives the door of check and replay. For the default host it also takes the requests of 'stream'.
func trialDoor(c *cli.Context) (engine.Door, error) {
	h, err := hostOf(c)
	if h.Name == hosts.Default().Name {
		h = stream.Host()
	}
	return doorOf(c, h), err
}
