//go:build !linux

package proxy

import (
	"io"
	"net"
)

// copyInBatches is [io.Copy]. Only Linux has the batches.
func copyInBatches(to, from net.Conn) error {
	_, err := io.Copy(to, from)
	return err
}
