//go:build !linux || !(amd64 || arm64)

package catch

import (
	"errors"
	"net"
)

// Catch cannot be had on this system.
type Catch struct{}

// Open gives [errors.ErrUnsupported].
func Open(Config) (*Catch, error) { return nil, errors.ErrUnsupported }

// Do calls start.
func (*Catch) Do(start func()) { start() }

// Drain has nothing to wait for.
func (*Catch) Drain() {}

// ProgramAt knows no program.
func (*Catch) ProgramAt(net.Addr) string { return "" }

// Claim reports false.
func Claim(string) bool { return false }
