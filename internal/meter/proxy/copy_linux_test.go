package proxy

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"
)

func connected(t *testing.T) (a, b net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	a, err = net.Dial("tcp", listener.Addr().String())
	if err == nil {
		b, err = listener.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = a.Close(), b.Close() })
	return a, b
}

func TestBatchesHoldNothingBackOnAConnectionThatStaysOpen(t *testing.T) {
	server, from := connected(t)
	to, client := connected(t)
	done := make(chan error, 1)
	go func() { done <- copyInBatches(to, from) }()
	_ = client.SetReadDeadline(time.Now().Add(time.Minute))
	source := rand.NewChaCha8([32]byte{})
	for _, size := range []int{batchAfter + 3*batchSize + 1, 1, batchAfter - 1, 1, 1} {
		sent, got := make([]byte, size), make([]byte, size)
		_, _ = source.Read(sent)
		go func() { _, _ = server.Write(sent) }()
		_, err := io.ReadFull(client, got)
		if err != nil || !bytes.Equal(sent, got) {
			t.Fatalf("%d bytes did not arrive whole: %v", size, err)
		}
	}
	_ = server.Close()
	if err := <-done; err != nil {
		t.Error(err)
	}
}
