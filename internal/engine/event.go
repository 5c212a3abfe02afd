package engine

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/ledger/inbox"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Door is one way into the engine: a host's format, and what the command line says about the caller.
type Door struct {
	host.Events
	// Host, Agent, Workspace and Via apply to every event. See [budget.Call].
	Host, Agent, Workspace, Via string
	// DryRun decides without changing anything, and ignores every event that is not about a call to come.
	DryRun bool
}

// Read decodes one event and completes it with what the door knows.
func (d Door) Read(data []byte) (host.Event, error) {
	event, err := d.Decode(data)
	event.Agent, event.Workspace, event.Via, event.DryRun = d.Agent, d.Workspace, d.Via, d.DryRun || event.DryRun
	event.Host = cmp.Or(event.Host, d.Host)
	event.Project = cmp.Or(event.Project, event.Dir)
	if event.Project == "" {
		event.Project, _ = os.Getwd()
	}
	if d.DryRun && event.Phase != host.Before {
		event.Phase = host.Ignored
	}
	return event, err
}

// Here gives an event in the working directory that has no call, only what the flags and the host's environment say.
func (d Door) Here() host.Event {
	event, _ := d.Read(nil)
	return event
}

// toolOf gives the name under which an event's tool is judged.
func (e *Engine) toolOf(event host.Event) string {
	if e.Config == nil {
		return event.Tool
	}
	return event.Name(e.Config.Rules.WithMemory(e.memory().Dir))
}

// Answer is the one path from an event to its answer, for every door. unreadable is the error of [Door.Read].
func (e *Engine) Answer(ctx context.Context, event host.Event, unreadable error) host.Answer {
	if unreadable != nil {
		return refuse(e.Home, event, budget.DeniedBy(policy.PayloadInvalid, unreadable))
	}
	event.Tool = e.toolOf(event)
	switch event.Phase {
	case host.Before:
		d := e.decide(ctx, event)
		if event.Tool == host.ProbeTool { // The owner reads this reason, so the advice for a model is left out.
			d.Reason = strings.TrimSuffix(d.Reason, " "+d.Next)
		}
		if d.Verdict == budget.Deny && d.Gates == nil { // Only a denial that was journalled has gates.
			return refuse(e.Home, event, d)
		}
		return host.Answer{Decision: &d}
	case host.After:
		receipt, err := e.settle(ctx, event)
		if event.Tool == "" && err == nil && receipt.Entry == nil && !receipt.Kept {
			receipt.Warnings = append(receipt.Warnings,
				"vaduno: nothing was settled, because no open entry has this session_id and tool_use_id.")
		}
		return host.Answer{Receipt: &receipt, Err: err}
	case host.SessionStart:
		var a host.Answer
		metered, warning := e.meterSession(ctx, event)
		a.Context, a.Message = report.Briefing(e.Glance(ctx,
			budget.StatusQuery{Caller: &event.Caller, Session: event.Session}))
		a.Context, a.Message = a.Context+" "+report.Coverage(metered), strings.TrimSpace(a.Message+"\n"+warning)
		return a
	case host.SessionEnd:
		e.sessionMeter(event).Folder().Release()
	case host.SettingsChange:
		why := e.settingsChanged(event)
		if why != "" {
			reason := "vaduno: " + string(policy.Protected) + ": this session keeps its settings, because " +
				text.Safe(why) +
				". New sessions will not be guarded: run 'vaduno-hook doctor', " +
				"or 'vaduno-hook uninstall' if you meant it."
			return host.Answer{
				Decision: &budget.Decision{Verdict: budget.Deny, Code: policy.Protected, Reason: reason},
				Message:  reason,
			}
		}
	}
	return host.Answer{}
}

// refuse answers with a denial that did not reach the ledger.
// It never blocks a change of settings, because then a broken hook could not be removed.
func refuse(home string, event host.Event, d budget.Decision) host.Answer {
	if event.Phase == host.SettingsChange {
		return host.Answer{Message: d.Reason}
	}
	if event.Phase == host.Before && !event.DryRun && event.Tool != host.ProbeTool {
		inbox.Inbox(home).Denied(event.Session, event.ID)
	}
	d.ToolUseID = event.ID
	return host.Answer{Decision: &d}
}
