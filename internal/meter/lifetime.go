package meter

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/process"
)

const (
	// watchEvery is how often a session's meter asks whether it is still needed.
	watchEvery = time.Second
	// idleLife is how long a session that has not ended keeps a meter that nothing uses. Its next call starts another.
	idleLife = 4 * time.Hour
)

// lifetime makes sure that a meter which has decided to leave tells no hook that it is there.
type lifetime struct {
	mu   sync.Mutex
	used time.Time
	over bool
}

// use notes an order from the hook. It reports false if the meter is leaving.
func (l *lifetime) use() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used = time.Now()
	return !l.over
}

func (l *lifetime) lastUse() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.used
}

// end reports whether the meter may leave, which it may not if it was used after a time.
func (l *lifetime) end(unusedSince time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.over = !l.used.After(unusedSince)
	return l.over
}

// stay returns when the meter is told to stop, its folder is deleted, or its session is over and has left nothing.
func (s *session) stay(ctx context.Context, lock *os.File) {
	password, _ := proxyURL(s.record.Address, s.key, s.who).User.Password()
	job := 0 // A process that the session has left behind.
	for meterctl.IsNamed(lock) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchEvery):
		}
		used, wait := s.life.lastUse(), idleLife
		if hasEnded(s.Folder) {
			wait = watchEvery
		}
		if min(time.Since(used), s.Idle()) < wait || process.Alive(job) {
			continue
		}
		job = process.With(string(s.Folder), password)
		if job == 0 && s.life.end(used) {
			return
		}
	}
}

// checkHost follows each order. If the hook still calls after its host has exited, that process was not the host.
func (s *session) checkHost() {
	if host, _ := s.Folder.Host(); host != 0 && !process.Alive(host) {
		s.Folder.ForgetHost()
	}
}

// hasEnded reports whether a session said that it ended, or its host has exited.
func hasEnded(f meterctl.Folder) bool {
	host, known := f.Host()
	return known && !process.Alive(host)
}

// abandoned reports whether nothing needs the files of a session whose meter does not run.
func abandoned(f meterctl.Folder) bool {
	info, err := os.Stat(string(f))
	stale := err == nil && time.Since(info.ModTime()) > idleLife
	return (stale || hasEnded(f)) && process.With(string(f)) == 0
}

// sweep removes the files of the meters that were killed or stopped before their sessions ended.
func sweep(home string) {
	for _, f := range meterctl.SessionFolders(meterctl.Dir(home)) {
		if !f.Running() {
			f.ClearIf(func() bool { return abandoned(f) })
		}
	}
}
