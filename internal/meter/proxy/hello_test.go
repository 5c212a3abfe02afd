package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// helloFor gives the first record that a client sends to a host.
func helloFor(t *testing.T, host string) []byte {
	near, far := net.Pipe()
	defer func() { _ = far.Close() }()
	go func() { _ = tls.Client(near, &tls.Config{ServerName: host}).Handshake() }()
	record := make([]byte, 1<<14)
	n, err := far.Read(record)
	if err != nil {
		t.Fatal(err)
	}
	return record[:n]
}

// stalled fails a test that would have waited for more bytes.
type stalled struct{ *testing.T }

func (s stalled) Read([]byte) (int, error) {
	s.Error("it waits for bytes that may never come")
	return 0, errors.New("stalled")
}

func TestTheNameInAHelloIsFoundHoweverItArrives(t *testing.T) {
	whole := helloFor(t, "api.openai.com")
	dotted := bytes.Replace(helloFor(t, "api.openai.comx"), []byte(".comx"), []byte(".com."), 1)
	var split []byte
	for part := range slices.Chunk(whole[5:], 3) {
		split = append(append(split, handshakeRecord, 3, 1, 0, byte(len(part))), part...)
	}
	for what, c := range map[string]struct {
		sent []byte
		name string
	}{
		"one record":   {whole, "api.openai.com"},
		"many records": {split, "api.openai.com"},
		"a final dot":  {dotted, "api.openai.com."},
		"no name":      {helloFor(t, "192.0.2.1"), ""},
		"no TLS":       {[]byte("S"), ""},
		"no hello":     {[]byte{handshakeRecord, 3, 1, 0, 1, 9}, ""},
	} {
		name, _, read := readHello(io.MultiReader(iotest.OneByteReader(bytes.NewReader(c.sent)), stalled{t}))
		if name != c.name || !bytes.Equal(read, c.sent) {
			t.Errorf("%s: got %q after %d of %d bytes", what, name, len(read), len(c.sent))
		}
	}
}

func TestADamagedHelloLosesNoByte(t *testing.T) {
	whole := helloFor(t, "api.openai.com")
	for i := range whole {
		for _, sent := range []string{string(whole[:i]), string(whole[:i]) + "\xff" + string(whole[i+1:])} {
			conn := strings.NewReader(sent)
			_, _, read := readHello(conn)
			rest, _ := io.ReadAll(conn)
			if string(read)+string(rest) != sent {
				t.Fatalf("with damage at byte %d, %d and %d of %d bytes are left", i, len(read), len(rest), len(sent))
			}
		}
	}
}
