package fault

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrLate is the error of [Within] when the time runs out.
var ErrLate = errors.New("the check did not finish in time")

// Recovering runs fn and turns a panic into an error.
func Recovering[T any](fn func() (T, error)) (result T, err error) {
	defer func() {
		cause := recover()
		if cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return fn()
}

// Within runs fn as [Recovering] does, but waits only for a limited time. It cannot stop fn; it only cancels fn's
// context.
func Within[T any](ctx context.Context, wait time.Duration, fn func(context.Context) (T, error)) (T, error) {
	if ctx.Value(watched{}) != nil {
		return Recovering(func() (T, error) { return fn(ctx) })
	}
	type answer struct {
		result T
		err    error
	}
	ctx, cancel := context.WithTimeoutCause(ctx, wait, ErrLate)
	defer cancel()
	done := make(chan answer, 1)
	go func() {
		result, err := Recovering(func() (T, error) { return fn(ctx) })
		done <- answer{result, err}
	}()
	select {
	case a := <-done:
		if a.err == nil || ctx.Err() == nil {
			return a.result, a.err
		}
	case <-ctx.Done():
	}
	var none T
	return none, context.Cause(ctx)
}

type watched struct{}

// Watched marks work whose process has a watchdog that ends it in time. [Within] then sets no deadline of its own,
// which spares a short process a goroutine and the threads that wake for it.
func Watched(ctx context.Context) context.Context { return context.WithValue(ctx, watched{}, true) }
