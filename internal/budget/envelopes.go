package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// drawn gives what has been spent from an envelope. The ledger counts that under an account named by the envelope's id,
// so a release or a refund restores it.
func (w *work) drawn(e Envelope) policy.Amount {
	return w.Usage(ledger.Scope{Debit: ledger.Debit{Account: e.ID}}, policy.Meter{SinceReset: true}).Money[e.Currency]
}

// drawEnvelopes draws each known payment from the first envelope, of one of the call's accounts, that covers all of it.
// A payment too small to ask about is drawn too, because the envelope limits all that is spent in its scope without
// asking.
func (j *judgement) drawEnvelopes() {
	for _, a := range j.accounts {
		for _, e := range j.OpenEnvelopes(a.Name, j.now) {
			for i, l := range j.lines {
				if l.Envelope == "" && l.Money() && !l.Unknown && l.SellerAction == "" && j.covers(e, l) {
					j.lines[i].Envelope = e.ID
				}
			}
		}
	}
}

// envelope finds an open envelope of one of the call's accounts.
func (j *judgement) envelope(id string) (Envelope, bool) {
	for _, a := range j.accounts {
		for _, e := range j.OpenEnvelopes(a.Name, j.now) {
			if e.ID == id {
				return e, true
			}
		}
	}
	return Envelope{}, false
}

func (j *judgement) covers(e Envelope, l ledger.Line) bool {
	need := j.drawn(e).Plus(l.Amount)
	for _, other := range j.lines {
		if other.Envelope == e.ID {
			need = need.Plus(other.Amount)
		}
	}
	return l.Currency == e.Currency && policy.Within(l.Intent, e.Merchant, e.Category, e.Rule) && need <= e.Amount
}

// EnvelopeStatus is an envelope with what has been drawn from it.
type EnvelopeStatus struct {
	Envelope
	// State is "open", "closed" or "expired".
	State     string        `json:"state"`
	Used      policy.Amount `json:"used"`
	Remaining policy.Amount `json:"remaining"`
}

func (w *work) envelopeStatus(e Envelope) EnvelopeStatus {
	s := EnvelopeStatus{Envelope: e, State: "open", Used: w.drawn(e)}
	s.Remaining = max(e.Amount-s.Used, 0)
	if e.Closed {
		s.State = "closed"
	} else if !w.now.Before(e.Expires) {
		s.State = ledger.Expired
	}
	return s
}

// OpenEnvelope opens an envelope on an account, the root by default, in that account's currency.
func (g *Guard) OpenEnvelope(ctx context.Context, e Envelope) (EnvelopeStatus, error) {
	return act(ctx, g, func(w *work) (s EnvelopeStatus, err error) {
		e := e
		e.Account, e.Closed, e.Expires = cmp.Or(e.Account, policy.Root), false, e.Expires.UTC()
		if err := w.declared(e.Account); err != nil {
			return s, err
		}
		own := ""
		for _, name := range w.lineage(e.Account) {
			own = cmp.Or(w.account(name).currency(), own)
		}
		switch e.Currency = cmp.Or(e.Currency, own); {
		case e.Currency == "":
			return s, fault.Hint(fmt.Errorf("%s has no currency yet", e.Account), "give the envelope one")
		case own != "" && e.Currency != own:
			return s, fault.Hint(refuse(policy.EnvelopeCurrencyMismatch, "%s is in %s and the envelope in %s",
				e.Account, own, e.Currency), "open it in %s", own)
		case e.Amount <= 0 || e.Amount > policy.MaxAmount:
			return s, refuse(policy.InvalidAmount, "an envelope needs an amount above zero")
		case !e.Expires.After(w.now):
			return s, errors.New("an envelope needs an expiry in the future")
		}
		e.ID = w.NextID("env")
		w.record("envelope.opened", Event{Envelope: &e})
		return w.envelopeStatus(e), nil
	})
}

// CloseEnvelope ends an envelope early.
func (g *Guard) CloseEnvelope(ctx context.Context, id string) (EnvelopeStatus, error) {
	return act(ctx, g, func(w *work) (EnvelopeStatus, error) {
		for _, e := range w.Envelopes() {
			if e.ID == id {
				e.Closed = true
				w.record("envelope.closed", Event{Envelope: &e})
				return w.envelopeStatus(e), nil
			}
		}
		return EnvelopeStatus{}, fault.Hint(fmt.Errorf("envelope %q: %w", id, ErrNotFound),
			"'vaduno-hook envelope list' shows them")
	})
}

// Envelopes gives every envelope, oldest first.
func (g *Guard) Envelopes(ctx context.Context) ([]EnvelopeStatus, error) {
	return look(ctx, g, func(w *work) (all []EnvelopeStatus) {
		for _, e := range w.Envelopes() {
			all = append(all, w.envelopeStatus(e))
		}
		return all
	})
}
