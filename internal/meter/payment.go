package meter

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/goccy/go-json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/resolve"
)

// maxReceipt is the largest response in which a rule looks for the real charge.
const maxReceipt = 1 << 20

func (r *request) forRules(response []byte) resolve.Request {
	return resolve.Request{Method: r.Method, URL: r.url(), Header: r.Header, Body: r.body, Response: response}
}

// telling are the fields that tell one payment or job from another. None of them holds a prompt or a key.
const telling = "model training_file input_file_id endpoint amount currency charge payment_intent customer destination To"

// shown is what a person who must approve the request sees of it. The query is left out, because many APIs take their key there.
func (r *request) shown() guard.ApprovalCall {
	address, _, _ := strings.Cut(r.url(), "?")
	shown, isJSON := r.Method+" "+address, jsontext.Value(r.body).IsValid(jsontext.AllowDuplicateNames(true))
	var form url.Values
	if !isJSON && strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		form, _ = url.ParseQuery(string(r.body)) // It gives the fields that it could read.
	}
	for name := range strings.FieldsSeq(telling) {
		value := strings.Join(form[name], ",")
		if isJSON {
			value = gjson.GetBytes(r.body, name).String()
		}
		if value != "" {
			shown += " " + name + "=" + text.Clip(value, 100)
		}
	}
	return guard.ApprovalCall{Project: r.who.Project, Text: shown}
}

// pricesOrAsks reports whether the owner's rules have dealt with the cost of a request.
func pricesOrAsks(intents []policy.Intent) bool {
	return slices.ContainsFunc(intents, func(in policy.Intent) bool { return in.Money() || in.Ask != "" })
}

// reservePayment holds a request that a rule matched, or that needs a person, as an entry of its own.
func (m *Meter) reservePayment(r *request, intents []policy.Intent) *guard.Decision {
	gate, ctx := r.settings.engine.Gate(), context.WithoutCancel(r.Context())
	ask := guard.Request{
		Call:    guard.Call{ID: "request-" + rand.Text(), Session: r.who.Session, Host: r.who.Host, Tool: guard.MeterTool, Digest: r.digest(), Caller: r.who.Caller},
		Intents: intents, Unattended: true, Shown: r.shown(),
		MayBeHeld: len(intents) == 1 && strings.HasPrefix(r.UserAgent(), "curl/"), // The hook reads the requests of no other program.
	}
	// The guard knows the payment's currency and estimate, and a run's budget must be asked before anything is held.
	checked := gate.Check(ctx, ask)
	if checked.Verdict == guard.Deny && checked.Gates == nil {
		return &checked
	}
	in := checked.Intents[0]
	share, refusal := m.jobs.reserve(r, in.Currency, price.Of(in.Amount))
	if refusal != nil && checked.Verdict == guard.Deny && checked.Code != policy.ApprovalRequired {
		return &checked
	} else if refusal != nil {
		return refusal
	}
	d := gate.Authorize(ctx, ask)
	for _, warning := range d.Warnings {
		m.warn(warning)
	}
	if d.Verdict != guard.Authorized {
		share.settle(0, nil)
		return &d
	}
	settle := func(outcome guard.Outcome, ran []policy.Intent) {
		spent := &item{Name: cmp.Or(in.Merchant, in.Rule), Currency: in.Currency, Estimated: in.Unknown || outcome == guard.Failed}
		if outcome == guard.NeverRan {
			in.Amount = 0
		} else if len(ran) > 0 {
			in.Amount = max(in.Amount, ran[0].Priced(in.Currency).Charged)
		}
		if share.settle(price.Of(in.Amount), spent); d.AlreadyHeld {
			return // The hook settles its own entry.
		}
		receipt, err := gate.Settle(ctx, guard.Settlement{Call: ask.Call, Outcome: outcome, Intents: ran})
		if err != nil {
			receipt.Warnings = append(receipt.Warnings, "vaduno: a payment could not be settled, and stays counted: "+fault.Line(err))
		}
		for _, warning := range receipt.Warnings {
			m.warn(warning)
		}
	}
	r.Header.Del("Accept-Encoding") // The rules read the response.
	r.charges = append(r.charges, charge{
		answered: func(res *http.Response) {
			switch {
			case res.StatusCode >= 500:
				settle(guard.Failed, nil)
			case res.StatusCode >= 400:
				settle(guard.NeverRan, nil)
			default:
				ran, _ := r.settings.rules.ResolveRequest(r.forRules(peekJSON(res))) // It gave no error before the request.
				settle(guard.Executed, ran)
			}
		},
		failed: func(sent bool) {
			if sent {
				settle(guard.Failed, nil)
			} else {
				settle(guard.NeverRan, nil)
			}
		},
	})
	return nil
}

// peekJSON gives the start of a JSON response, and leaves all of it to be read. It never holds back a stream.
func peekJSON(res *http.Response) []byte {
	if !strings.HasPrefix(res.Header.Get("Content-Type"), "application/json") {
		return nil
	}
	start, _ := io.ReadAll(io.LimitReader(res.Body, maxReceipt)) // The next read meets the same error.
	res.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), res.Body), res.Body}
	return start
}
