package meter

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/vaduno/vaduno-hook/internal/meter/catch"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/process"
)

// tree is a run's command and its descendants. Only the main goroutine may use it.
type tree struct {
	// catch may be nil.
	catch       *catch.Catch
	orphanEnded <-chan os.Signal
}

// run runs the command until it ends, or its front does.
func (t tree) run(front meterctl.Front, cmd *exec.Cmd) (ending meterctl.Ending, err error) {
	run := func() { ending, err = front.Run(cmd) }
	if t.catch == nil {
		t.reapUntil(inBackground(run))
	} else {
		t.reapUntil(inBackground(func() { t.catch.Do(run) }))
	}
	return ending, err
}

func (t tree) reapUntil(done <-chan struct{}) {
	for {
		select {
		case <-t.orphanEnded:
			reapOrphans()
		case <-done:
			return
		}
	}
}

// await waits for the processes that the command has left behind. It reports false if stop is closed first.
func (t tree) await(stop <-chan struct{}) bool {
	for reapOrphans() {
		select {
		case <-t.orphanEnded:
		case <-stop:
			return false
		}
	}
	return true
}

// killAfter is how long the processes of a stopped run have to end by themselves.
const killAfter = 5 * time.Second

// endDescendants asks the command and all that it has started to end, and later kills what is left. It spares the
// meter's own helpers, which reach a team's server and send notices.
func endDescendants() {
	var pids []int
	signal := func(s syscall.Signal) {
		// A process that has lost its parent since the first signal may no longer be found as a descendant.
		gone := func(pid int) bool { return !process.Alive(pid) }
		pids = append(slices.DeleteFunc(pids, gone), process.Descendants("vaduno-server")...)
		for _, pid := range pids {
			p, err := os.FindProcess(pid)
			if err == nil {
				_ = p.Signal(s) // It may have ended already.
				_ = p.Release()
			}
		}
	}
	signal(syscall.SIGTERM)
	time.Sleep(killAfter)
	signal(syscall.SIGKILL)
}

// inBackground starts some work, and gives a channel that is closed when it is done.
func inBackground(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}

// before waits until one of two channels is closed, and reports whether it was the first.
func before(first, second <-chan struct{}) bool {
	select {
	case <-first:
		return true
	case <-second:
		return false
	}
}
