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

// lifetime records when the hook last used a meter. Once the meter has decided to exit, it answers the hook no more, so
// that the hook starts another.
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

// end decides that the meter exits, unless the hook has used it after unusedSince. It reports the decision.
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
		s.regainAddresses()
		used, wait := s.life.lastUse(), idleLife
		if s.Folder.HasEnded() {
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

// checkHost runs after each order. If the hook still calls although the process that was taken for the host has exited,
// then that was not the host, and its end says nothing about the session.
func (s *session) checkHost() {
	host, _ := s.Folder.Host()
	if host != 0 && !process.Alive(host) {
		s.Folder.ForgetHost()
	}
}

// abandoned reports whether nothing needs the files of a session whose meter does not run.
func abandoned(f meterctl.Folder) bool {
	info, err := os.Stat(string(f))
	stale := err == nil && time.Since(info.ModTime()) > idleLife
	return (stale || f.HasEnded()) && process.With(string(f)) == 0
}

// sweep removes the files of the meters that were killed or stopped before their sessions ended.
func sweep(home string) {
	for _, f := range meterctl.SessionFolders(meterctl.Dir(home)) {
		if !f.Running() {
			f.ClearIf(func() bool { return abandoned(f) })
		}
	}
}
