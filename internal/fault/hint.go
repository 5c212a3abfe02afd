// Package fault turns whatever goes wrong into an error that a person can act on.
// [Hint] attaches the next step to an error. [Within] and [Recovering] turn a hang or a panic into one.
package fault

import (
	"errors"
	"fmt"
	"strings"
)

type hinted struct {
	error
	hint string
}

func (h hinted) Unwrap() error { return h.error }

// Hint gives the next step. Callers outside this module can reach it with [errors.As] and an interface.
func (h hinted) Hint() string { return h.hint }

// Hint attaches to an error what its reader can do about it. The error's own text stays as it is, and nil stays nil.
func Hint(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return hinted{err, fmt.Sprintf(format, args...)}
}

// HintOf gives the next step that was attached last, or "" if there is none.
func HintOf(err error) string {
	h, _ := errors.AsType[hinted](err)
	return h.hint
}

// Line gives an error and its next step on one line, for places that have no room for a second.
func Line(err error) string {
	line := strings.ReplaceAll(err.Error(), "\n", " ")
	hint := HintOf(err)
	if hint != "" {
		line += ". To recover: " + hint
	}
	return line
}
