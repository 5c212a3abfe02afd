package proxy

import (
	"bufio"
	"bytes"
	"io"
)

// These are numbers of TLS.
const (
	handshakeRecord = 22
	clientHello     = 1
	serverName      = 0
	// longestHello bounds what is kept of a connection before it is judged. No server takes a longer hello.
	longestHello = 1 << 18
)

// readHello reads a TLS hello, and gives the name in it and all that it has read. It stops at the first byte that shows
// that this is no hello. It asks less of a hello than crypto/tls does, because a host may accept what that would not.
func readHello(conn io.Reader) (name string, isHello bool, read []byte) {
	var seen bytes.Buffer
	r := bufio.NewReader(io.TeeReader(io.LimitReader(conn, longestHello), &seen)) // The buffer keeps a packet whole.
	next := func(n int) field {
		b := make([]byte, n)
		if _, err := io.ReadFull(r, b); err != nil {
			return nil
		}
		return b
	}
	var message field
	for bytes.Equal(next(1), []byte{handshakeRecord}) && bytes.Equal(next(1), []byte{3}) {
		header := next(3)
		header.take(1)
		message = append(message, next(header.number(2))...)
		rest := message
		if len(rest) > 0 && rest.number(1) != clientHello {
			break
		}
		if len(rest) >= 3 && rest.number(3) <= len(rest) {
			return nameIn(rest), true, seen.Bytes()
		}
	}
	return "", false, seen.Bytes()
}

func nameIn(hello field) string {
	hello.take(2 + 32) // The version and the random bytes.
	hello.list(1)      // The session.
	hello.list(2)      // The ciphers.
	hello.list(1)      // The compression methods.
	for extensions := hello.list(2); len(extensions) > 0; {
		kind, content := extensions.number(2), extensions.list(2)
		if kind == serverName {
			names := content.list(2)
			names.take(1) // The only type of name is a host's.
			return string(names.list(2))
		}
	}
	return ""
}

// field is what is left of a part of a message. Taking more than it holds gives what there is.
type field []byte

func (f *field) take(n int) field {
	n = min(n, len(*f))
	taken := (*f)[:n]
	*f = (*f)[n:]
	return taken
}

func (f *field) number(size int) (n int) {
	for _, b := range f.take(size) {
		n = n<<8 | int(b)
	}
	return n
}

// list takes a part that starts with its length.
func (f *field) list(lengthSize int) field { return f.take(f.number(lengthSize)) }
