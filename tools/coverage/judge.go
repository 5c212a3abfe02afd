package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// judge answers calls as 'vaduno-hook check' does in a new home.
type judge struct {
	engine  *engine.Engine
	project string
}

// newJudge sets up a home and a project in an empty folder, which must be the user's home folder.
func newJudge(ctx context.Context, user string) (*judge, error) {
	home, project := filepath.Join(user, ".vaduno"), filepath.Join(user, "project")
	if out, err := exec.CommandContext(ctx, "git", "init", "--quiet", project).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("making an empty git repository: %w: %s", err, out)
	}
	err := errors.Join(os.Mkdir(home, 0o700),
		os.WriteFile(filepath.Join(home, config.FileName), config.Starter("USD"), 0o600), budget.Create(home, false))
	if err != nil {
		return nil, err
	}
	e := engine.Open(home)
	return &judge{e, project}, e.Invalid
}

// answer gives the answer to a call, and in parentheses the rule or the code behind it.
func (j *judge) answer(ctx context.Context, c labelled) (answer, why string) {
	payload, _ := wire.Encode(map[string]any{ // If it cannot be encoded, the empty payload is denied.
		"hook_event_name": "PreToolUse", "session_id": "coverage", "cwd": j.project, "tool_name": c.Tool,
		"tool_input": c.Input,
	})
	h := hosts.Default()
	d := engine.Door{Events: h.Events, Host: h.Name}.Check(ctx, j.engine, bytes.NewReader(payload))
	why = string(d.Code)
	if len(d.Intents) > 0 {
		why = d.Intents[0].Rule
	}
	if why != "" {
		why = " (" + why + ")"
	}
	if d.Verdict == budget.Authorized {
		return held, why
	}
	return string(d.Verdict), why
}
