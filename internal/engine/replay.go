package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/host/observe"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Replay is an engine on a scratch ledger, whose clock follows the recorded events that it plays.
type Replay struct {
	*Engine
	door  Door
	store *bolt.Draft
	now   time.Time
}

// NewReplay gives a replay that judges by a fixed config. Calls are kept from changing home, which is not touched.
func NewReplay(ctx context.Context, door Door, c *config.Config, home string) (*Replay, error) {
	dir, err := os.MkdirTemp("", "vaduno-replay-")
	if err != nil {
		return nil, err
	}
	r := &Replay{
		Engine: &Engine{Home: dir, protected: cmp.Or(home, dir), replaying: true, Config: c}, door: door,
		now: time.Now(),
	}
	r.store, err = bolt.NewDraft(dir)
	if err != nil {
		return nil, cmp.Or(err, os.RemoveAll(dir))
	}
	opts := r.options()
	opts.Policies, opts.Now = c.Policies, func() time.Time { return r.now }
	r.Guard = budget.Over(r.store, dir, opts)
	r.gate = r.Guard
	if err := ledger.Start(ctx, r.store, r.now); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close deletes the scratch ledger.
func (r *Replay) Close() {
	r.store.Discard()
	_ = os.RemoveAll(r.Home)
}

// Play answers each event of a recording, and hands the event and its answer to show. name is used in errors.
func (r *Replay) Play(
	ctx context.Context, name string, recording io.Reader, show func(host.Event, host.Answer) error,
) error {
	empty := true
	for record, err := range observe.Read(name, recording) {
		if err != nil {
			return err
		}
		empty = false
		if !record.At.IsZero() {
			r.now = record.At
		}
		event, unreadable := r.read(record)
		if err := misread(record, event, unreadable); err != nil {
			return fmt.Errorf("%s:%d: %w", name, record.Line, err)
		}
		if unreadable != nil {
			unreadable = fmt.Errorf("%s:%d: %w", name, record.Line, unreadable)
		} else if event.Phase != host.Before && event.Phase != host.After {
			continue
		}
		shown := event
		shown.Tool = r.toolOf(event)
		if err := show(shown, r.Answer(ctx, event, unreadable)); err != nil {
			return err
		}
	}
	if empty {
		return fault.Hint(fmt.Errorf("%s is empty", name), "record tool calls with 'vaduno-hook init --observe'")
	}
	return nil
}

// read decodes a record in the dialect of the host that sent it.
func (r *Replay) read(record observe.Record) (host.Event, error) {
	door := r.door
	h, err := hosts.Named(record.Host)
	if err == nil {
		door.Events, door.Host = h.Events, h.Name
	}
	event, err := door.Read(record.Payload)
	event.At = r.now
	return event, err
}

// misread says why a record cannot be played as it was meant. Every later decision would rest on a ledger that lacks
// it, so the replay stops. A call that the hook would deny as unreadable is no such fault: it is played, and denied.
func misread(record observe.Record, event host.Event, unreadable error) error {
	_, unknownHost := hosts.Named(record.Host)
	switch {
	case record.UnknownField != "":
		return fault.Hint(fmt.Errorf("unknown field %q", text.Clip(record.UnknownField, 64)),
			"the fields beside payload are observed_at, host and clipped")
	case record.Host != "" && unknownHost != nil:
		return unknownHost
	case event.Unrecognized != nil:
		return fault.Hint(event.Unrecognized, "correct the row or remove it; for another host's payloads, pass --host")
	case event.Phase == host.After:
		return unreadable
	case unreadable == nil && event.Phase == host.Before && event.Input == nil:
		return fault.Hint(fmt.Errorf("the call of %s has no input", text.Clip(event.Tool, 64)),
			"check how the field is spelt, such as tool_input; a tool without arguments has {}")
	}
	return nil
}
