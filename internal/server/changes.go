package server

import (
	"context"
	"sync"
)

// broadcast wakes everyone who waits for the ledger or the config to change.
type broadcast struct {
	mu sync.Mutex
	// next is closed at the next change. Once the server has stopped, it stays closed.
	next    chan struct{}
	stopped bool
}

func newBroadcast() *broadcast { return &broadcast{next: make(chan struct{})} }

func (b *broadcast) wait() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.next
}

func (b *broadcast) signal() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.stopped {
		close(b.next)
		b.next = make(chan struct{})
	}
}

// relay signals each commit until the context ends. It then ends every wait, so that none holds up the shutdown.
func (b *broadcast) relay(ctx context.Context, commits <-chan struct{}) {
	for {
		select {
		case <-commits:
			b.signal()
		case <-ctx.Done():
			b.mu.Lock()
			defer b.mu.Unlock()
			b.stopped = true
			close(b.next)
			return
		}
	}
}
