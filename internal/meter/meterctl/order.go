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

// Order sends an order to the meter, and decodes its answer. body and answer may be nil.
func (f Folder) Order(ctx context.Context, name string, body, answer any) (err error) {
	encoded, ready := body.(wire.Raw)
	if body != nil && !ready {
		if encoded, err = wire.Encode(body); err != nil {
			return err
		}
	}
	if len(encoded) > MaxOrder-256 {
		return errors.New("the order to the meter is too long")
	}
	record := f.Record()
	address, err := netip.ParseAddrPort(record.Address)
	if err != nil || record.Response == "" {
		return errSilent
	}
	socket, err := dial(address.Port())
	if err != nil {
		return err
	}
	defer socket.close()
	if socket.send(append([]byte(record.Call+" "+name+" "), encoded...)) != nil {
		return errSilent
	}
	buffer := make([]byte, MaxOrder)
	for heard := time.Now(); time.Since(heard) < patience; {
		if ctx.Err() != nil {
			return fmt.Errorf("the meter took too long: %w", ctx.Err())
		}
		n, err := socket.receive(buffer)
		if err != nil {
			break
		}
		reply, genuine := bytes.CutPrefix(buffer[:n], []byte(record.Response+" "))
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
