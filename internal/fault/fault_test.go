package fault_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vaduno/vaduno-hook/internal/fault"
)

func TestAHintSurvivesWrappingAndStaysOutOfTheMessage(t *testing.T) {
	err := fmt.Errorf("reading\nthe file: %w", fault.Hint(io.EOF, "try %d more times", 2))
	if err.Error() != "reading\nthe file: EOF" || !errors.Is(err, io.EOF) || fault.HintOf(err) != "try 2 more times" {
		t.Errorf("the error is %q with the hint %q", err, fault.HintOf(err))
	}
	if got := fault.Line(err); got != "reading the file: EOF. To recover: try 2 more times" {
		t.Errorf("the line is %q", got)
	}
	var outside interface{ Hint() string }
	if !errors.As(err, &outside) || outside.Hint() != "try 2 more times" {
		t.Error("a caller outside the module cannot reach the hint")
	}
	if got := fault.HintOf(fault.Hint(err, "give up")); got != "give up" {
		t.Errorf("the hint is %q, and not the one attached last", got)
	}
}

func TestNoErrorAndNoHint(t *testing.T) {
	if fault.Hint(nil, "unused") != nil || fault.HintOf(nil) != "" || fault.HintOf(io.EOF) != "" ||
		fault.Line(io.EOF) != "EOF" {
		t.Error("a hint or an error appeared from nowhere")
	}
}

func TestWithin(t *testing.T) {
	for name, c := range map[string]struct {
		work func(context.Context) (int, error)
		want string
	}{
		"a result": {func(context.Context) (int, error) { time.Sleep(time.Second - 1); return 7, nil }, "7 <nil>"},
		"an error": {func(context.Context) (int, error) { return 0, io.EOF }, "0 EOF"},
		"a panic":  {func(context.Context) (int, error) { panic("broken") }, "0 panic: broken"},
		"work that ignores its context": {
			func(context.Context) (int, error) { time.Sleep(time.Minute); return 7, nil }, "0 " + fault.ErrLate.Error(),
		},
		"work that ends with its context": {
			func(ctx context.Context) (int, error) { <-ctx.Done(); return 7, ctx.Err() }, "0 " + fault.ErrLate.Error(),
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := fmt.Sprint(fault.Within(t.Context(), time.Second, c.work)); got != c.want {
				t.Errorf("%s gives %q, want %q", name, got, c.want)
			}
			time.Sleep(time.Hour) // The clock is simulated. This lets abandoned work end.
		})
	}
}

func TestWithinReportsWhyTheCallerGaveUp(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(io.EOF)
	_, err := fault.Within(ctx, time.Hour, func(ctx context.Context) (int, error) { return 0, ctx.Err() })
	if !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestWatchedWorkHasNoDeadlineButStillRecovers(t *testing.T) {
	_, err := fault.Within(fault.Watched(t.Context()), 0, func(ctx context.Context) (bool, error) {
		panic(ctx.Err() == nil)
	})
	if err == nil || err.Error() != "panic: true" {
		t.Fatal(err)
	}
}
