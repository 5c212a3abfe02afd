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
	"github.com/vaduno/vaduno-hook/internal/meter/paidhosts"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// ownUseDeadline leaves the hook the time to say why the meter gave no answer.
const ownUseDeadline = replyDeadline - 300*time.Millisecond

// isCounted reports whether the meter counts the tokens that an event's agent itself uses.
func isCounted(home string, event host.Event) bool {
	return event.Turn.Moment != "" && exists(meterctl.OwnUseFile(home, event.Session))
}

// looksUpBilling reports whether the hook finds out anew how the agent is billed. A user may sign in between prompts.
func looksUpBilling(m host.Moment) bool { return m.Starts() || m == host.AtPrompt }

// undecidedFile exists during the first turn of a new session for which the hook has found no API key. The host may
// have one that only the transcript shows, and then the session is counted from its beginning.
func undecidedFile(home string, event host.Event) string {
	return meterctl.OwnUseFile(home, event.Session) + ".undecided"
}

func isUndecided(home string, event host.Event) bool {
	moment := event.Turn.Moment
	return moment != "" && moment != host.AtCall && exists(undecidedFile(home, event))
}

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
	var early *meterctl.Sent
	switch {
	case looksUpBilling(moment), isUndecided(home, event):
	case isCounted(home, event): // The meter works on the order while this process reads its config.
		folder := meterctl.Session{Home: home, ID: event.Session}.Folder()
		early = folder.Send(meterctl.OwnUseOrder, host.UseOrder{Turn: event.Turn}.JSON())
		defer early.Close()
	default:
		return answer()
	}
	var a host.Answer
	if moment.Starts() { // The start is answered first, because it may replace the session's meter.
		a = answer()
	}
	orderCtx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	use, err := open().countOwnUse(orderCtx, event, early)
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
	stopped := use.Stop != "" && moment.CanStop()
	if !stopped && !moment.Starts() {
		a = answer()
	}
	a.Stop = use.Stop
	if a.Notice() == "" {
		a.Message = use.Message
	}
	return a
}

// countOwnUse gives the answer of the session's meter to an event, or nil if the agent's own use is not counted.
// If no order has been sent yet, it first finds out how the agent is billed.
func (e *Engine) countOwnUse(ctx context.Context, event host.Event, sent *meterctl.Sent) (*host.UseAnswer, error) {
	file, meter := meterctl.OwnUseFile(e.Home, event.Session), e.sessionMeter(event)
	underMeter := e.insideMeter() || meterctl.Kind(e.Home) == meterctl.Caught
	counts := e.Config != nil && e.Config.MeterAgent && event.Session != "" && event.Turn.Transcript != ""
	if underMeter { // That meter counts the agent's requests itself, if it has prices for their host.
		counts = counts && !e.pricesEndpoint(event)
	} else {
		counts = counts && e.metersSessions()
	}
	var order host.UseOrder
	if counts && sent == nil {
		order = e.lookUpBilling(event)
		counts = order.Merchant != ""
	}
	if !counts {
		_ = os.Remove(file) // Usually there is none.
		return nil, nil
	}
	if sent == nil {
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), create(file)); err != nil {
			return nil, err
		}
		sent = meter.Folder().Send(meterctl.OwnUseOrder, order.JSON())
	}
	answer := &host.UseAnswer{}
	err := meter.Await(ctx, sent, answer)
	if err == nil && order.FromBeginning {
		_ = os.Remove(undecidedFile(e.Home, event))
	}
	return answer, err
}

// lookUpBilling gives the order for an event. It has no merchant if nobody is known to bill the agent by use.
func (e *Engine) lookUpBilling(event host.Event) host.UseOrder {
	h, _ := hosts.Named(event.Host)
	order := host.UseOrder{Turn: event.Turn, Merchant: h.OwnUse.Merchant(event)}
	moment, undecided := order.Moment, undecidedFile(e.Home, event)
	switch {
	case order.Merchant != "":
		order.FromBeginning = exists(undecided)
	case moment == host.AtFreshStart:
		_ = os.MkdirAll(filepath.Dir(undecided), 0o700)
		_ = create(undecided)
	case moment == host.AtSessionEnd:
		_ = os.Remove(undecided)
	case moment == host.AtTurnEnd, moment == host.AtPrompt && !exists(undecided):
		_ = os.Remove(undecided)
		meterctl.NoteUncounted(e.Home, h.Title, "no API key was found, as with a subscription. "+
			"If it is billed by use, start it with 'vaduno-hook run -- "+h.Name+"'.")
	}
	return order
}

// pricesEndpoint reports whether a meter has prices for the host to which an agent sends its own requests.
func (e *Engine) pricesEndpoint(event host.Event) bool {
	h, _ := hosts.Named(event.Host)
	settings, _ := e.Config.Meter()
	_, priced := settings.Provider(paidhosts.Name(h.OwnUse.Endpoint()))
	return priced
}

// uncheckedStop words the stop of an agent whose own use could not be checked.
func uncheckedStop(cause error) string {
	return "vaduno: " + string(policy.InternalError) + ": " +
		"Try again, or run 'vaduno-hook doctor' and fix what it reports. " +
		"The agent is stopped, because its own model use could not be checked: " + text.Safe(fault.Line(cause))
}
