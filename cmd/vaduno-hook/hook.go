package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/hooks"
	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/resolve"
)

func hookCommand() *cli.Command {
	return &cli.Command{
		Name:  "hook",
		Usage: "answer one Claude Code event from standard input (the default command)",
		Flags: append(callerFlags(), viaFlag()),
		// A registration that is written wrongly must deny, and exit 1 would let the tool run.
		OnUsageError: func(_ *cli.Context, err error, _ bool) error { return answerEvent(misregistered(err)) },
		Before:       func(*cli.Context) error { return nil },
		Action: func(c *cli.Context) error {
			home, err := command.Home(c)
			if err = cmp.Or(err, command.WantArgs(c, 0)); err != nil {
				return answerEvent(misregistered(err))
			}
			return answerEvent(func(p claude.Payload) claude.Reply {
				call := callOf(p, callerOf(c), time.Now())
				call.Via = c.String("via")
				return respond(c.Context, home, p, call)
			})
		},
	}
}

func misregistered(err error) func(claude.Payload) claude.Reply {
	return func(p claude.Payload) claude.Reply {
		return refusal(p, policy.ConfigInvalid, "the hook's command line is wrong: "+err.Error()+". Register it again with 'vaduno-hook init'")
	}
}

// refusal is the reply of a hook that could not do its work. It blocks no change of settings, or a broken hook could not be removed.
func refusal(p claude.Payload, code policy.Code, cause string) claude.Reply {
	reason := guard.Denied(code, cause).Reason
	if p.Event == claude.ConfigChange {
		return claude.Reply{Message: reason}
	}
	return claude.Reply{Deny: reason}
}

// replyDeadline bounds the whole process, the reading of its input and its config included.
const replyDeadline = 4800 * time.Millisecond

// answerEvent reads one event and writes one reply, whatever goes wrong between the two.
func answerEvent(answer func(claude.Payload) claude.Reply) (status error) {
	var p claude.Payload
	var reply claude.Reply
	var event atomic.Value
	watchdog := time.AfterFunc(replyDeadline, func() {
		name, _ := event.Load().(string)
		late := refusal(claude.Payload{Event: name}, policy.InternalError, "the check did not finish in time")
		if name == "" {
			late = refusal(claude.Payload{}, policy.PayloadInvalid, "standard input did not end in time")
		}
		os.Exit(late.Write(name, os.Stdout, os.Stderr))
	})
	defer func() {
		if cause := recover(); cause != nil {
			reply = refusal(p, policy.InternalError, fmt.Sprint("panic: ", cause))
		}
		if !watchdog.Stop() {
			select {} // It is replying, and will end the process.
		}
		status = command.Exit(reply.Write(p.Event, os.Stdout, os.Stderr))
	}()
	p, err := claude.ReadPayload(os.Stdin)
	if event.Store(p.Event); err != nil {
		reply = refusal(p, policy.PayloadInvalid, err.Error())
	} else {
		reply = answer(p)
	}
	return nil
}

func respond(ctx context.Context, home string, p claude.Payload, call hooks.Call) claude.Reply {
	switch {
	case p.Gates():
		return replyTo(engine.Open(home).Decide(ctx, call))
	case p.Event == claude.SessionStart:
		return briefing(glance(ctx, home, guard.StatusQuery{Caller: &call.Caller, Session: p.SessionID}))
	case p.Event == claude.ConfigChange:
		if why := engine.Open(home).SettingsChanged(p, call); why != "" {
			reason := "vaduno: " + string(policy.Protected) + ": this session keeps its settings, because " + text.Safe(why) +
				". New sessions will not be guarded: run 'vaduno-hook doctor', or 'vaduno-hook uninstall' if you meant it."
			return claude.Reply{Deny: reason, Message: reason}
		}
	case p.Settles():
		receipt, err := engine.Open(home).Settled(ctx, call)
		if err != nil {
			receipt.Warnings = append(receipt.Warnings, "vaduno: this call could not be settled, and whatever it held stays counted: "+text.Safe(fault.Line(err)))
		}
		return claude.Reply{Message: strings.Join(receipt.Warnings, "\n")}
	}
	return claude.Reply{}
}

func replyTo(d guard.Decision) claude.Reply {
	reply := claude.Reply{Message: strings.Join(d.Warnings, "\n")}
	switch d.Verdict {
	case guard.None, guard.Authorized:
	case guard.Ask:
		reply.Ask = d.Reason
	default:
		reply.Deny = d.Reason
	}
	return reply
}

func viaFlag() cli.Flag {
	return textFlag("via", "the `NAME` of this registration, so that one call through two is held once")
}

func callerFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "agent", Usage: "the `NAME` of the agent that spends (default: the one whose projects hold $CLAUDE_PROJECT_DIR)"},
		&cli.StringFlag{Name: "workspace", Usage: "the `NAME` of a workspace whose pool it draws on"},
	}
}

func callerOf(c *cli.Context) guard.Caller {
	return guard.Caller{Agent: c.String("agent"), Workspace: c.String("workspace"), Project: os.Getenv("CLAUDE_PROJECT_DIR")}
}

func callOf(p claude.Payload, caller guard.Caller, at time.Time) hooks.Call {
	caller.Subagent = p.AgentType
	return hooks.Call{
		Call: resolve.Call{
			Session: p.SessionID, ID: p.ToolUseID, Tool: p.Tool, Input: p.Input, Dir: p.Cwd,
			Failed: p.Event == claude.PostToolUseFailure, Response: p.Response, At: at,
		},
		Caller: caller, Transcript: p.Transcript(),
		// The host takes a question about a skill's shell for a refusal, so it goes to the approval queue.
		Unattended: p.Event == claude.PreSkillShellCommand,
	}
}
