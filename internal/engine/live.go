package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Live is the engine of a resident process, which follows its config.
type Live struct {
	reloaded func(invalid error)

	mu      sync.Mutex
	current *Engine
}

// Watch opens a home, and calls reloaded after each edit of its config until the context ends.
func Watch(ctx context.Context, home string, reloaded func(invalid error)) (*Live, error) {
	edits, err := disk.Watch(ctx, filepath.Join(home, config.FileName))
	if err != nil {
		return nil, fault.Hint(err, "'vaduno-hook init' creates a home")
	}
	l := &Live{reloaded: reloaded, current: Open(home)}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-edits:
				l.Engine()
			}
		}
	}()
	return l, nil
}

// Engine gives the engine of the config as it is now. It compares the file too,
// so an edit applies even before the file system has reported it.
func (l *Live) Engine() *Engine {
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.current
	if old.Invalid != nil || !old.Config.Current() {
		l.current = Open(old.Home)
		invalid := l.current.Invalid
		if invalid == nil || fmt.Sprint(invalid) != fmt.Sprint(old.Invalid) {
			l.reloaded(invalid)
		}
	}
	return l.current
}

// Policies gives the present policies, as [guard.Options] needs them.
func (l *Live) Policies() (policy.Set, error) {
	e := l.Engine()
	return policiesOf(e.Config, e.Invalid)
}
