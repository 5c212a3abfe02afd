//go:build !linux

package loopback

import (
	"errors"
	"os/exec"
)

var errLinuxOnly = errors.New("only Linux has them")

func startIsolated(*exec.Cmd) error { return errLinuxOnly }
func raise() error                  { return errLinuxOnly }
