// Package deliver sends notices: it gathers a flood into one message, makes the text safe, and retries.
package deliver

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/notify"
)

const (
	// A message is sent once no notice has come for quiet, or mostGathering after its first.
	quiet, mostGathering = time.Second, 10 * time.Second
	// After a message there is a pause, which triples each time. It starts over when nothing has come for calm.
	firstPause, mostPause, calm = 3 * time.Second, 15 * time.Minute, 2 * time.Minute
	// mostUrgentPause bounds the pause where someone is waiting for the owner.
	mostUrgentPause = 30 * time.Second
	// A failed message is tried again after a wait that doubles, until patience runs out.
	firstRetry, mostRetry, patience = time.Second, 2 * time.Minute, time.Hour
)

// Dispatcher sends notices in the background. Its memory is bounded however many it is given.
type Dispatcher struct {
	log *slog.Logger
	// send is replaced by tests of the timing.
	send    func(notify.Destination, notify.Notice) error
	closing context.Context
	close   context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	queues map[laneKey]*queue
}

// queue carries one kind of notice to one destination, so that neither a flood of denials nor a broken webhook holds up
// another.
type queue struct {
	to      notify.Destination
	waiting digest
	arrived chan struct{}
}

type laneKey struct{ destination, kind string }

// New gives a dispatcher that runs a command in a folder, and logs what fails.
func New(dir string, log *slog.Logger) *Dispatcher {
	d := &Dispatcher{log: log, queues: map[laneKey]*queue{}}
	d.send = func(to notify.Destination, n notify.Notice) error { return send(to, dir, n) }
	d.closing, d.close = context.WithCancel(context.Background())
	return d
}

// Post queues the notices that the settings want, and returns at once.
func (d *Dispatcher) Post(settings config.Notify, notices ...notify.Notice) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, n := range notices {
		if !settings.Wants(n.Kind) || d.closing.Err() != nil {
			continue
		}
		n.Link = linkOf(settings, n)
		for _, to := range notify.Destinations(settings) {
			key := laneKey{to.ID(), n.Kind}
			l := d.queues[key]
			if l == nil {
				l = &queue{to: to, arrived: make(chan struct{}, 1)}
				d.queues[key] = l
				d.running.Go(func() { d.run(key, l) })
			}
			l.waiting.add(n)
			if len(l.arrived) == 0 {
				l.arrived <- struct{}{}
			}
		}
	}
}

// Idle reports whether nothing waits, and no flood is remembered.
func (d *Dispatcher) Idle() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.queues) == 0
}

// Close tries once more to send what waits.
func (d *Dispatcher) Close() {
	d.mu.Lock()
	d.close()
	d.mu.Unlock()
	d.running.Wait()
}

func (d *Dispatcher) run(key laneKey, l *queue) {
	most := mostPause
	if key.kind == config.OnApproval || key.kind == config.OnFrozen {
		most = mostUrgentPause
	}
	for pause := firstPause; d.await(key, l); pause = min(3*pause, most) {
		for began := time.Now(); time.Since(began) < mostGathering; {
			if !d.sleep(quiet, l.arrived) {
				break
			}
		}
		d.deliver(key.kind, l)
		d.sleep(pause, nil)
	}
}

// await waits for the queue's next notice. If none comes, it removes the queue and gives false.
func (d *Dispatcher) await(key laneKey, l *queue) bool {
	d.sleep(calm, l.arrived)
	d.mu.Lock()
	defer d.mu.Unlock()
	if l.waiting.count == 0 {
		delete(d.queues, key)
	}
	return l.waiting.count > 0
}

// deliver sends what waits in a queue. What arrives between two tries joins the message.
func (d *Dispatcher) deliver(kind string, l *queue) {
	var message digest
	for began, wait := time.Now(), firstRetry; ; wait = min(2*wait, mostRetry) {
		d.mu.Lock()
		message.merge(l.waiting)
		l.waiting = digest{}
		select {
		case <-l.arrived:
		default:
		}
		d.mu.Unlock()
		err := d.send(l.to, message.notice())
		switch {
		case err == nil:
			return
		case d.closing.Err() != nil || time.Since(began) >= patience:
			d.log.Error("a notice was not sent", "to", l.to.Name, "kind", kind, "count", message.count, "error", err)
			return
		case wait == firstRetry:
			d.log.Warn("a notice was not sent, and will be tried again", "to", l.to.Name, "kind", kind, "error", err)
		}
		d.sleep(wait, nil)
	}
}

// sleep waits for a time, or until the dispatcher closes. It reports whether a signal woke it first.
func (d *Dispatcher) sleep(length time.Duration, wake <-chan struct{}) bool {
	select {
	case <-wake:
		return true
	case <-d.closing.Done():
	case <-time.After(length):
	}
	return false
}
