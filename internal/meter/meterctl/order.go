package meterctl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

// An order is one UDP datagram on loopback, which costs the hook far less than a connection. It reads "CALL NAME JSON".
// A reply reads "RESPONSE KIND TEXT", with one of these kinds.
const (
	// Done carries the answer as JSON.
	Done = "done"
	// Failed carries an error's text.
	Failed = "failed"
	// Busy is sent every [Pulse] until the answer is ready.
	Busy = "busy"
)

const (
	// Ping is the order that only proves that the meter is alive.
	Ping = "ping"
	// MaxOrder bounds an order, and a reply.
	MaxOrder = 60 << 10
	// Pulse is how often a busy meter shows that it is alive.
	Pulse = 200 * time.Millisecond
	// patience is how long a meter may be silent before it counts as stuck.
	patience = 1500 * time.Millisecond
)

var errSilent = errors.New("the meter does not answer")

// Sent is an order that is on its way to a meter. The sender can do other work before it waits for the answer.
type Sent struct {
	name   string
	body   wire.Raw
	at     time.Time
	record Record
	socket socket
	// err is why the order could not be sent.
	err error
}

// Order sends an order to the meter, and decodes its answer. body and answer may be nil.
func (f Folder) Order(ctx context.Context, name string, body wire.Raw, answer any) error {
	return f.Send(name, body).await(ctx, answer)
}

// Send sends an order to the meter. Pass the result to [Session.Await], or close it.
func (f Folder) Send(name string, body wire.Raw) *Sent {
	s := &Sent{name: name, body: body, at: time.Now(), record: f.Record()}
	address, err := netip.ParseAddrPort(s.record.Address)
	switch {
	case len(body) > MaxOrder-256:
		s.err = errors.New("the order to the meter is too long")
	case err != nil || s.record.Response == "":
		s.err = errSilent
	default:
		s.socket, s.err = dial(address.Port())
	}
	if s.err == nil && s.socket.send(append([]byte(s.record.Call+" "+name+" "), body...)) != nil {
		s.Close()
	}
	return s
}

// Close gives up the answer.
func (s *Sent) Close() {
	if s.err == nil {
		s.socket.close()
		s.err = errSilent
	}
}

func (s *Sent) await(ctx context.Context, answer any) error {
	if s.err != nil {
		return s.err
	}
	defer s.Close()
	buffer := make([]byte, MaxOrder)
	for heard := time.Now(); time.Since(heard) < patience; {
		if ctx.Err() != nil {
			return fmt.Errorf("the meter took too long: %w", ctx.Err())
		}
		n, err := s.socket.receive(buffer)
		if err != nil {
			break
		}
		reply, genuine := bytes.CutPrefix(buffer[:n], []byte(s.record.Response+" "))
		kind, content, _ := strings.Cut(string(reply), " ")
		switch {
		case !genuine:
		case kind == Busy:
			heard = time.Now()
		case kind == Failed:
			return errors.New(content)
		case answer == nil, content == "{}":
			return nil
		default:
			return wire.Decode([]byte(content), answer)
		}
	}
	return errSilent
}
