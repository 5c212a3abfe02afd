//go:build !linux

package loopback

import (
	"errors"
	"net/netip"
	"os/exec"
)

var errLinuxOnly = errors.New("only Linux has them")

// Start fails on this system.
func Start(*exec.Cmd) error { return errLinuxOnly }

// Raise fails on this system.
func Raise() error { return errLinuxOnly }

func addAddress(string, netip.Addr) error { return errLinuxOnly }
