package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/host/observe"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
	"github.com/vaduno/vaduno-hook/resolve"
)

func replayCommand() *cli.Command {
	return &cli.Command{
		Name:      "replay",
		Usage:     "run observed or bare payloads against a scratch ledger ('-' is standard input)",
		ArgsUsage: "FILE...",
		Flags:     append(callerFlags(), command.JSONFlag(), &cli.StringFlag{Name: "config", Usage: "judge by this `FILE` instead of the home's config"}),
		Action:    replay,
	}
}

func replay(c *cli.Context) error {
	if c.NArg() == 0 {
		return command.WantArgs(c, 1)
	}
	cfg, err := replayConfig(c)
	if err != nil {
		return err
	}
	p, err := newPlayer(c, cfg)
	if err != nil {
		return err
	}
	defer p.discard()
	for _, name := range c.Args().Slice() {
		f := os.Stdin
		if name != "-" {
			if f, err = os.Open(name); err != nil {
				return err
			}
		}
		if err := cmp.Or(p.play(c.Context, name, f), f.Close()); err != nil {
			return err
		}
	}
	return p.finish(c.Context)
}

func replayConfig(c *cli.Context) (*config.Config, error) {
	if c.IsSet("config") {
		return config.Read(c.String("config"))
	}
	e, err := engineOf(c)
	if err != nil {
		return nil, err
	}
	return e.Config, e.Invalid
}

// player feeds recorded events to an engine on a scratch ledger, at their recorded times.
type player struct {
	engine  *engine.Engine
	caller  guard.Caller
	now     time.Time
	json    bool
	counts  map[guard.Verdict]int
	discard func()
}

func newPlayer(c *cli.Context, cfg *config.Config) (*player, error) {
	dir, err := os.MkdirTemp("", "vaduno-replay-")
	if err != nil {
		return nil, err
	}
	store, err := bolt.NewDraft(dir)
	if err != nil {
		return nil, cmp.Or(err, os.RemoveAll(dir))
	}
	p := &player{caller: callerOf(c), now: time.Now(), json: c.Bool("json"), counts: map[guard.Verdict]int{}}
	p.discard = func() { store.Discard(); _ = os.RemoveAll(dir) }
	p.engine = engine.Scratch(dir, store, cfg, func() time.Time { return p.now })
	if home, err := command.Home(c); err == nil {
		p.engine.Protected = home
	}
	if err := ledger.Found(c.Context, store, p.now); err != nil {
		p.discard()
		return nil, err
	}
	return p, nil
}

func (p *player) play(ctx context.Context, name string, r io.Reader) error {
	for record, err := range observe.Read(name, r) {
		if err != nil {
			return err
		}
		if !record.At.IsZero() {
			p.now = record.At
		}
		payload, err := claude.ParsePayload(record.Payload)
		call := callOf(payload, p.caller, p.now)
		call.Project = cmp.Or(call.Project, payload.Cwd)
		switch {
		case err != nil && !payload.Settles():
			d := guard.Denied(policy.PayloadInvalid, fmt.Sprintf("%s:%d: %v", name, record.Line, err))
			d.ToolUseID = payload.ToolUseID
			err = p.showDecision(call.Call, d)
		case err != nil:
			err = fmt.Errorf("%s:%d: %w", name, record.Line, err)
		case payload.Gates():
			err = p.showDecision(call.Call, p.engine.Decide(ctx, call))
		case payload.Settles():
			p.showReceipt(p.engine.Settled(ctx, call))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *player) showDecision(call resolve.Call, d guard.Decision) error {
	if p.counts[d.Verdict]++; p.json {
		return wire.WriteLine(os.Stdout, d)
	}
	input, isShell := call.Shell()
	if !isShell {
		input = string(call.Input)
	}
	say("%s  %s  %s", clock(p.now), call.Tool, text.Clip(input, 100))
	printDecision(os.Stdout, d, "    ")
	return nil
}

func (p *player) showReceipt(r guard.Receipt, err error) {
	if p.json {
		return
	}
	if err != nil {
		say("    not settled: %v", err)
	}
	if r.Entry != nil {
		say("    settled: %s is %s", r.Entry.ID, r.Entry.State)
	}
	for _, warning := range r.Warnings {
		say("      warning: %s", strings.TrimPrefix(warning, "vaduno: "))
	}
}

func (p *player) finish(ctx context.Context) error {
	if p.json {
		return nil
	}
	s, err := p.engine.Guard.Status(ctx, guard.StatusQuery{})
	if err != nil {
		return err
	}
	fmt.Printf("\n%d authorized, %d asked, %d denied, %d not payments. On the scratch ledger:\n\n",
		p.counts[guard.Authorized], p.counts[guard.Ask], p.counts[guard.Deny], p.counts[guard.None])
	s.Holds = 0 // They cannot be listed or released once the replay ends.
	printStatus(os.Stdout, s)
	return nil
}
