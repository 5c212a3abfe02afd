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
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/host/observe"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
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
	r := &Replay{Engine: &Engine{Home: dir, protected: cmp.Or(home, dir), replaying: true, Config: c}, door: door, now: time.Now()}
	if r.store, err = bolt.NewDraft(dir); err != nil {
		return nil, cmp.Or(err, os.RemoveAll(dir))
	}
	opts := r.options()
	opts.Policies, opts.Now = c.Policies, func() time.Time { return r.now }
	r.Guard = budget.Over(r.store, dir, opts)
	r.gate = r.Guard
	if err := ledger.Found(ctx, r.store, r.now); err != nil {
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
func (r *Replay) Play(ctx context.Context, name string, recording io.Reader, show func(host.Event, host.Answer) error) error {
	for record, err := range observe.Read(name, recording) {
		if err != nil {
			return err
		}
		if !record.At.IsZero() {
			r.now = record.At
		}
		door := r.door
		if h, err := hosts.Named(record.Host); err == nil {
			door.Events, door.Host = h.Events, h.Name
		}
		event, unreadable := door.Read(record.Payload)
		if event.At = r.now; unreadable != nil {
			if unreadable = fmt.Errorf("%s:%d: %w", name, record.Line, unreadable); event.Phase == host.After {
				return unreadable // Every later decision would rest on a ledger that lacks this result.
			}
		} else if event.Phase != host.Before && event.Phase != host.After {
			continue
		}
		shown := event
		shown.Tool = r.toolOf(event)
		if err := show(shown, r.Answer(ctx, event, unreadable)); err != nil {
			return err
		}
	}
	return nil
}
