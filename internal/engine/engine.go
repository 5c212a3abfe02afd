// Package engine wires a home's config to a guard. Every command and the server decide through it.
package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/hooks"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/team"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/resolve"
)

// Engine is a home as its config stood when it was opened. Policies are read again under the ledger's lock.
type Engine struct {
	Home string
	// Protected is the home that calls may not change. It differs from Home only on a scratch ledger.
	Protected string
	// Config is the last valid one, or nil if there never was one. Invalid is what is wrong with the file now.
	Config  *config.Config
	Invalid error
	Guard   *guard.Guard

	gate gate
}

// gate is what a member of a team may ask of a guard too.
type gate interface {
	hooks.Guard
	Check(context.Context, guard.Request) guard.Decision
	Status(context.Context, guard.StatusQuery) (guard.Status, error)
}

// Open loads the config of a home. It does not touch the ledger.
func Open(home string) *Engine {
	e := &Engine{Home: home, Protected: home}
	e.Config, e.Invalid = config.Load(home)
	opts := e.Options()
	if team.Joined(home) {
		e.Guard, e.gate = guard.Over(team.NoLedger{}, home, opts), team.Guard{Home: home, Invalid: e.Invalid, NeverRan: opts.NeverRan}
	} else {
		e.Guard = guard.Open(home, opts)
		e.gate = e.Guard
	}
	return e
}

// Scratch gives an engine with a fixed config and its own clock, over a store that nobody else uses.
func Scratch(dir string, store ledger.Store, c *config.Config, now func() time.Time) *Engine {
	e := &Engine{Home: dir, Protected: dir, Config: c}
	opts := e.Options()
	opts.Policies, opts.Now = c.Policies, now
	e.Guard = guard.Over(store, dir, opts)
	e.gate = e.Guard
	return e
}

// Options gives what the config asks of a guard.
func (e *Engine) Options() guard.Options {
	opts := guard.Options{Policies: e.policies}
	if e.Config != nil {
		opts.CreateMissing = !e.Config.RequireHydration && e.Invalid == nil
		if e.Config.ReleaseRefused {
			opts.NeverRan = claude.NeverRan
		}
	}
	return opts
}

func (e *Engine) policies() (policy.Set, error) {
	if e.Invalid != nil || !e.Config.Current() {
		return policiesOf(config.Load(e.Home))
	}
	return e.Config.Policies()
}

func policiesOf(c *config.Config, invalid error) (policy.Set, error) {
	if c == nil {
		return policy.Set{}, invalid
	}
	set, err := c.Policies()
	if err != nil {
		return set, err
	}
	return set, invalid
}

// DryRun gives the same engine, deciding without changing anything.
func (e *Engine) DryRun() *Engine {
	dry := *e
	dry.gate = checker{e.gate}
	return &dry
}

// Status reports the limits of the home's own ledger, or its team's.
func (e *Engine) Status(ctx context.Context, q guard.StatusQuery) (guard.Status, error) {
	return e.gate.Status(ctx, q)
}

type checker struct{ gate }

func (c checker) Authorize(ctx context.Context, req guard.Request) guard.Decision {
	return c.Check(ctx, req)
}

func (e *Engine) hooks() hooks.Hooks {
	h := hooks.Hooks{Guard: e.gate, Resolver: hooks.ResolverFunc(func(resolve.Call) ([]policy.Intent, error) { return nil, nil })}
	if e.Config != nil {
		h.Resolver = e.rules()
	}
	return h
}

// rules gives the config's rules with the home's memory, which a dry run only reads.
func (e *Engine) rules() *resolve.Rules {
	rules := e.Config.Rules.WithMemory(filepath.Join(e.Home, "memory"))
	if _, dry := e.gate.(checker); dry {
		return rules.DryRun()
	}
	return rules
}

// Decide answers before a tool runs.
func (e *Engine) Decide(ctx context.Context, c hooks.Call) guard.Decision {
	if e.Config == nil && maySpend(c.Call) {
		d := guard.DeniedBy(policy.ConfigInvalid, fault.Hint(fmt.Errorf("there are no valid rules to tell spending from other work: %w", e.Invalid),
			"fix the file, or run 'vaduno-hook init' to set this home up"))
		d.ToolUseID = c.ID
		return d
	}
	if c.Tool == ProbeTool {
		return e.probe(ctx, c)
	}
	h := e.hooks()
	if e.protects() {
		h = e.protecting(h, c)
	}
	d := h.Decide(ctx, c)
	if e.Invalid != nil && d.Code != policy.ConfigInvalid {
		d.Warnings = append(d.Warnings, "vaduno: CONFIG_INVALID: spending is denied until this is fixed: "+text.Safe(strings.ReplaceAll(e.Invalid.Error(), "\n", " ")))
	}
	return d
}

func maySpend(c resolve.Call) bool {
	_, shell := c.Shell()
	return shell || strings.HasPrefix(c.Tool, "mcp__")
}

// Settled records that a tool ran.
func (e *Engine) Settled(ctx context.Context, c hooks.Call) (guard.Receipt, error) {
	return e.hooks().Settled(ctx, c)
}

// Refused releases the hold of a call that was never started.
func (e *Engine) Refused(ctx context.Context, c hooks.Call) (guard.Receipt, error) {
	return e.hooks().Refused(ctx, c)
}
