package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// The answers to a call. A held one runs without a question, and counts against the caps.
const (
	none = "none"
	held = "held"
	ask  = "ask"
	deny = "deny"
)

// labelled is a call with its right answers.
type labelled struct {
	Tool   string   `json:"tool"`
	Input  wire.Raw `json:"input"`
	Accept []string `json:"accept"`

	line  int
	shown string
}

func readCases(path string) (cases []labelled, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(string(text.Decode(data)), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		c, err := parseCase(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		c.line = i + 1
		cases = append(cases, c)
	}
	return cases, nil
}

func parseCase(line string) (c labelled, err error) {
	if line[0] == '{' {
		if err := wire.Decode([]byte(line), &c); err != nil {
			return c, err
		}
		unknown := func(answer string) bool { return !slices.Contains([]string{none, held, ask, deny}, answer) }
		if c.Tool == "" || len(c.Input) == 0 || len(c.Accept) == 0 || slices.ContainsFunc(c.Accept, unknown) {
			return c, errors.New(
				`a call needs "tool", "input" and "accept", which lists some of none, held, ask and deny`)
		}
		c.shown = c.Tool + " " + string(c.Input)
		return c, nil
	}
	label := strings.Fields(line)[0]
	c.shown = strings.TrimSpace(line[len(label):])
	c.Accept = map[string][]string{"spend": {held, ask, deny}, "free": {none}}[label]
	if c.Accept == nil || c.shown == "" {
		return c, errors.New(`write "spend" or "free" and then a shell line, or a call as a JSON object`)
	}
	call := resolve.ShellCall(c.shown)
	c.Tool, c.Input = call.Tool, call.Input
	return c, nil
}
