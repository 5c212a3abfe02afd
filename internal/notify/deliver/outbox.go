package deliver

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/notify"
)

const lookEvery = 200 * time.Millisecond

// Outbox sends the letters of a home until there have been none for a while, or the home is gone.
// lock is the outbox's lock, as inherited from the process that posted the first letter.
func Outbox(ctx context.Context, home string, lock *os.File, log *slog.Logger) error {
	if err := disk.Lock(lock, true); err != nil { // On Windows the file is inherited, and its lock is not.
		return err
	}
	outbox, d := notify.Outbox(home), New(home, log)
	defer d.Close()
	take := func() error {
		letters, err := outbox.Take()
		for _, letter := range letters {
			d.Post(letter.To, letter.Notices...)
		}
		return err
	}
	for take() == nil && ctx.Err() == nil {
		if d.Idle() && lock != nil {
			disk.Abandon(lock)
			lock = nil
			continue // A letter may have come just before, from a process that saw the lock and started no sender.
		}
		if d.Idle() {
			break
		}
		if lock == nil {
			lock = outbox.Lock()
		}
		time.Sleep(lookEvery)
	}
	return nil
}
