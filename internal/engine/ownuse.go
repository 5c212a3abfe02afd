package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// ownUseDeadline leaves the hook the time to say why the meter gave no answer.
const ownUseDeadline = replyDeadline - 300*time.Millisecond

// isCounted reports whether the agent of an event has its own use of its model counted.
func isCounted(home string, event host.Event) bool {
	return event.Turn.Moment != "" && exists(meterctl.OwnUseFile(home, event.Session))
}

// looksUpBilling reports whether the hook finds out anew how the agent is billed. A user may sign in between prompts.
func looksUpBilling(m host.Moment) bool { return m.Starts() || m == host.AtPrompt }

// answerWithOwnUse is [Engine.Answer] for a hook, which also has the session's meter count the agent's own use.
// An event that concerns neither does not open the engine.
func answerWithOwnUse(ctx context.Context, home string, open func() *Engine, event host.Event) host.Answer {
	moment, deadline := event.Turn.Moment, time.Now().Add(ownUseDeadline)
	answer := func() host.Answer {
		if event.Phase == host.Ignored {
			return host.Answer{}
		}
		return open().Answer(ctx, event, nil)
	}
	if !looksUpBilling(moment) && !isCounted(home, event) {
		return answer()
	}
	var a host.Answer
	if moment.Starts() { // This may replace the session's meter.
		a = answer()
	}
	orderCtx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	use, err := open().countOwnUse(orderCtx, event)
	switch {
	case err != nil && moment.CanStop():
		use = &host.UseAnswer{Stop: uncheckedStop(err)}
	case err != nil:
		cause := text.Safe(fault.Line(err))
		use = &host.UseAnswer{Message: "vaduno: the agent's own model use could not be counted: " + cause}
	case use == nil:
		use = &host.UseAnswer{}
	default:
		event.MeterAnswered = true
	}
	if stopped := use.Stop != "" && moment.CanStop(); !stopped && !moment.Starts() {
		a = answer()
	}
	a.Stop = use.Stop
	if a.Notice() == "" {
		a.Message = use.Message
	}
	return a
}

// countOwnUse tells the session's meter of an event. It gives nil if the agent's own use is not counted.
func (e *Engine) countOwnUse(ctx context.Context, event host.Event) (*host.UseAnswer, error) {
	h, _ := hosts.Named(event.Host)
	order, file := host.UseOrder{Turn: event.Turn}, meterctl.OwnUseFile(e.Home, event.Session)
	onTheWire := e.insideMeter() || meterctl.Kind(e.Home) == meterctl.Caught
	counts := e.metersSessions() && e.Config.MeterAgent && !onTheWire && event.Session != "" && order.Transcript != ""
	if counts && looksUpBilling(order.Moment) {
		order.Merchant = h.OwnUse.Merchant(event)
		counts = order.Merchant != ""
	}
	if !counts {
		_ = os.Remove(file) // Usually there is none.
		return nil, nil
	}
	if order.Merchant != "" {
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), create(file)); err != nil {
			return nil, err
		}
	}
	answer := &host.UseAnswer{}
	return answer, e.sessionMeter(event).Order(ctx, meterctl.OwnUseOrder, order.JSON(), answer)
}

// uncheckedStop words the stop of an agent whose own use could not be checked.
func uncheckedStop(cause error) string {
	return "vaduno: " + string(policy.InternalError) + ": " +
		"Try again, or run 'vaduno-hook doctor' and fix what it reports. " +
		"The agent is stopped, because its own model use could not be checked: " + text.Safe(fault.Line(cause))
}
