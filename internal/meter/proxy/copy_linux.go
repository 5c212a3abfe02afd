package proxy

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

const (
	// batchAfter is how much is copied as it comes, before batches are tried.
	batchAfter = 16 << 20
	// A batch is passed on when it is full, or after batchTime. One that is not full by then ends the batches.
	batchSize, batchTime = 256 << 10, time.Millisecond
)

// copyInBatches is [io.Copy], but while data streams in fast it waits for a batch of it. Waking up for each TLS record
// would cost more CPU time than the copying.
func copyInBatches(to, from net.Conn) error {
	for {
		_, err := io.CopyN(to, from, batchAfter)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		wakeAt(from, batchSize)
		for copied := int64(batchSize); copied >= batchSize; {
			_ = from.SetReadDeadline(time.Now().Add(batchTime))
			copied, err = io.Copy(to, from)
			if !errors.Is(err, os.ErrDeadlineExceeded) {
				return err
			}
		}
		wakeAt(from, 1)
		_ = from.SetReadDeadline(time.Time{})
	}
}

// wakeAt has a reader wait until a TCP connection holds so many bytes, or ends.
func wakeAt(c net.Conn, bytes int) {
	tcp, isTCP := c.(*net.TCPConn)
	if !isTCP {
		return
	}
	raw, err := tcp.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes)
		})
	}
}
