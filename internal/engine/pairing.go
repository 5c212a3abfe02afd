package engine

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/toolcall"
)

const (
	// joinWithin is how long after one registration has delivered a call another may deliver the same one.
	joinWithin = time.Minute
	// maxOpen bounds a session's note. Past it, the oldest calls are forgotten, and their money stays counted.
	maxOpen = 256
)

// pairing gives ids to the calls of a host that sends none, so that a call's result settles the right hold.
// Each session has a note of its open calls, oldest first. Only a call that reaches the guard is written there.
// If the note is lost, a payment is counted twice. It is never left out.
type pairing struct {
	toolcall.Guard
	notes rules.Memory
	event host.Event
}

// openCall is a call that was authorized and has not been reported by every registration that delivered it.
type openCall struct {
	ID     string    `json:"id"`
	Digest string    `json:"digest"`
	At     time.Time `json:"at"`
	// Before and After name the registrations that have delivered each of its two events.
	Before []string `json:"before"`
	After  []string `json:"after,omitzero"`
}

func newCallID() string { return "call-" + rand.Text() }

func (p *pairing) key() rules.Key { return rules.Key{"calls", p.event.Host, p.event.Session} }

// update changes the session's note under a lock, because a host may run identical calls at once.
func (p *pairing) update(change func([]openCall) []openCall) {
	_ = os.Mkdir(p.notes.Dir, 0o700)
	lock, err := os.OpenFile(filepath.Join(p.notes.Dir, "calls.lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer lock.Close() //nolint:errcheck // nothing is written to it
	if disk.Lock(lock, true) != nil {
		return
	}
	var open []openCall
	p.notes.Get(p.key(), &open)
	open = slices.DeleteFunc(change(open), func(c openCall) bool { return len(c.After) >= len(c.Before) })
	if len(open) == 0 {
		p.notes.Forget(p.key())
	} else {
		p.notes.Put(p.key(), open[max(0, len(open)-maxOpen):])
	}
}

// Authorize gives the call a new id. If the hook is registered twice and the other registration has just delivered the
// same call, it uses that call's id, so that the payment is held once.
func (p *pairing) Authorize(ctx context.Context, req budget.Request) budget.Decision {
	req.ID = newCallID()
	p.update(func(open []openCall) []openCall {
		for i, c := range open {
			if c.Digest == req.Digest && c.After == nil && !slices.Contains(c.Before, req.Via) &&
				time.Since(c.At).Abs() < joinWithin {
				req.ID, open[i].Before = c.ID, append(open[i].Before, req.Via)
				return open
			}
		}
		return append(open, openCall{ID: req.ID, Digest: req.Digest, At: time.Now(), Before: []string{req.Via}})
	})
	d := p.Guard.Authorize(ctx, req)
	if d.Verdict == budget.Deny {
		p.update(func(open []openCall) []openCall {
			i := slices.IndexFunc(open, func(c openCall) bool { return c.ID == req.ID })
			if i >= 0 {
				open[i].Before = slices.DeleteFunc(open[i].Before, func(via string) bool { return via == req.Via })
			}
			return open
		})
	}
	return d
}

// oldest finds the call that an event after a tool is about.
func (p *pairing) oldest(open []openCall) int {
	digest := p.event.Digest()
	return slices.IndexFunc(open, func(c openCall) bool {
		return c.Digest == digest && !slices.Contains(c.After, p.event.Via)
	})
}

// Awaits reports whether an open call has the event's input. It is asked only about a call that no rule matches.
func (p *pairing) Awaits(string, string) bool {
	var open []openCall
	return p.notes.Get(p.key(), &open) && p.oldest(open) >= 0
}

// Settle settles the oldest open call with the same input. Without one, the call counts as one that was never held.
func (p *pairing) Settle(ctx context.Context, s budget.Settlement) (budget.Receipt, error) {
	s.ID = newCallID()
	p.update(func(open []openCall) []openCall {
		i := p.oldest(open)
		if i >= 0 {
			s.ID, open[i].After = open[i].ID, append(open[i].After, p.event.Via)
		}
		return open
	})
	return p.Guard.Settle(ctx, s)
}
