package engine

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// replyDeadline bounds a hook's whole process, including the reading of its input and its config.
const replyDeadline = 4800 * time.Millisecond

// Hook answers the one event on standard input, and gives the exit code. It writes exactly one reply, whatever goes
// wrong. If the hook's own command line was wrong, the caller passes that as misregistered and the event is refused.
func (d Door) Hook(ctx context.Context, home string, misregistered error) int {
	var read atomic.Pointer[host.Event]
	failed := func(cause error) (host.Event, host.Answer) {
		event := read.Load()
		if event != nil {
			answer := refuse(home, *event, budget.DeniedBy(policy.InternalError, cause))
			if event.Turn.Moment.CanStop() && isCounted(home, *event) {
				answer.Stop = uncheckedStop(cause)
			}
			return *event, answer
		}
		return host.Event{}, refuse(home, host.Event{},
			budget.Denied(policy.PayloadInvalid, "standard input could not be read to its end: "+cause.Error()))
	}
	open := sync.OnceValue(func() *Engine { return Open(home) })
	watchdog := time.AfterFunc(replyDeadline, func() {
		event, answer := failed(fault.ErrLate)
		// Something is stuck, and there is no time left for a notice.
		os.Exit(d.Encode(event, answer, os.Stdout, os.Stderr))
	})
	var event host.Event
	answer, err := fault.Recovering(func() (host.Answer, error) {
		var unreadable error
		event, unreadable = d.readAll(os.Stdin)
		read.Store(&event)
		switch {
		case misregistered != nil:
			//nolint:nilerr // The denial carries the error.
			return refuse(home, event, budget.DeniedBy(policy.ConfigInvalid, misregistered)), nil
		case unreadable != nil:
			return open().Answer(ctx, event, unreadable), nil
		case event.Phase != host.SessionStart: // A session's start has a much shorter deadline.
			ctx = fault.Watched(ctx)
		}
		return answerWithOwnUse(ctx, home, open, event), nil
	})
	if !watchdog.Stop() {
		select {} // The watchdog is replying, and will end the process.
	}
	if err != nil {
		event, answer = failed(err)
	}
	defer postNotices(open, event, answer)
	return d.Encode(event, answer, os.Stdout, os.Stderr)
}

func (d Door) readAll(r io.Reader) (host.Event, error) {
	data, readErr := wire.ReadEvent(r)
	event, err := d.Read(data)
	return event, cmp.Or(readErr, err)
}

// Check says what would happen to the event in r. It changes nothing.
func (d Door) Check(ctx context.Context, e *Engine, r io.Reader) budget.Decision {
	d.DryRun = true
	event, unreadable := d.readAll(r)
	return *cmp.Or(e.Answer(ctx, event, unreadable).Decision,
		&budget.Decision{Verdict: budget.None, ToolUseID: event.ID})
}

// CheckCall says what would happen to a call in the working directory, if the door's host ran it.
func (d Door) CheckCall(ctx context.Context, e *Engine, call resolve.Call) budget.Decision {
	d.DryRun = true
	event := d.Here()
	unreadable := host.Classify(&call, call.Kind, resolve.KindCustom)
	call.UnseenInput = event.UnseenInput
	event.Call.Call = call
	event.Dir, _ = os.Getwd()
	// The tool may be named as the rules name it, or as the host does.
	c, ok := d.Events.(host.Classifier)
	if ok && !call.Is(resolve.KindShell) {
		named := event
		if c.Classify(&named) == nil && (named.Folded || !strings.HasPrefix(call.Tool, "mcp__")) &&
			!named.Is(resolve.KindOther) {
			event = named
		}
	}
	return *e.Answer(ctx, event, unreadable).Decision
}

// Stream answers each line of in on a line of out, until in ends. It follows edits of the config.
func (d Door) Stream(ctx context.Context, live *Live, in io.Reader, out io.Writer) error {
	for lines := bufio.NewReader(text.NewReader(in)); ; {
		line, err := readLine(lines)
		if len(line) > wire.MaxEvent || len(bytes.TrimSpace(line)) > 0 {
			event, unreadable := d.Read(line)
			answer := live.Engine().Answer(ctx, event, unreadable)
			if d.Encode(event, answer, out, io.Discard) != 0 {
				return errors.New("an answer could not be written")
			}
			postNotices(live.Engine, event, answer)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// readLine consumes a whole line. Of one that is too long, it keeps just enough to show that.
func readLine(in *bufio.Reader) (line []byte, err error) {
	for {
		part, err := in.ReadSlice('\n')
		if len(line) <= wire.MaxEvent {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}
