package meter

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// A meter takes orders on its own port, from whoever has one of its passwords. None of them can widen a budget.
const (
	beginPath  = "/begin"
	endPath    = "/end"
	statusPath = "/status"
	stopPath   = "/stop"
)

// Status describes a home's resident meter.
type Status struct {
	Running bool   `json:"running"`
	Address string `json:"address,omitzero"`
	PID     int    `json:"pid,omitzero"`
	// Sessions is the config's switch.
	Sessions bool `json:"sessions"`
	Summary
}

func (m *Meter) control(w http.ResponseWriter, r *http.Request, who identity) {
	var answer any
	var err error
	switch path := r.URL.Path; {
	case path == beginPath && !who.Owner:
		var order Job
		body, _ := io.ReadAll(io.LimitReader(r.Body, 1<<16))
		if err = wire.Decode(body, &order); err == nil {
			who, err = m.beginWithin(r.Context(), who, order)
		}
		answer = proxyURL(r.Host, m.key, who).String()
	case path == endPath && who.Job != "":
		m.leases.Settle() // The ledger is exact by the time that the run reports.
		answer = m.jobs.end(who.Job)
	case path == statusPath && who.Owner:
		answer = Status{Running: true, Address: r.Host, PID: os.Getpid(), Summary: m.jobs.end("")}
	case path == stopPath && who.Owner && m.stop != nil:
		defer m.stop()
	default:
		err = errors.New("this is the meter's own address, and it takes no such order")
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	body, _ := wire.Encode(answer) // It holds nothing that cannot be encoded.
	w.Header().Set("Content-Length", fmt.Sprint(len(body)))
	_, _ = w.Write(body)
	_ = http.NewResponseController(w).Flush()
}

// beginWithin starts a run inside another, or inside a session. It may add an agent or a workspace, but not leave one.
func (m *Meter) beginWithin(ctx context.Context, outer identity, order Job) (inner identity, err error) {
	inner = outer
	inner.Agent, inner.Workspace = cmp.Or(order.Agent, outer.Agent), cmp.Or(order.Workspace, outer.Workspace)
	if inner.Caller != outer.Caller {
		before, after := m.check(ctx, outer, ""), m.check(ctx, inner, "")
		if after.Accounts == nil || after.Code == policy.UnknownAgent || after.Code == policy.UnknownWorkspace {
			return inner, errors.New(strings.TrimSuffix(after.Reason, " "+after.Next))
		}
		if i := slices.IndexFunc(before.Accounts, func(account string) bool { return !slices.Contains(after.Accounts, account) }); i >= 0 {
			return inner, fmt.Errorf("this run is inside one that spends as %s, and cannot leave that account", before.Accounts[i])
		}
	}
	inner.Job, err = m.jobs.begin(outer.Job, order.Budget)
	return inner, err
}

// check asks the guard about the smallest request that there could be, and changes nothing.
func (m *Meter) check(ctx context.Context, who identity, host string) guard.Decision {
	return m.settings.get().engine.Gate().Check(ctx, guard.Request{
		Call:    guard.Call{ID: "probe-" + rand.Text(), Session: who.Session, Tool: guard.MeterTool, Caller: who.Caller},
		Intents: []policy.Intent{{Rule: guard.MeterTool, Amount: 1, Currency: "USD", Merchant: host, Category: "llm"}}, Slice: &guard.Slice{},
	})
}

// answerProbe stands in for a provider, and tells whether a request to it could have been judged.
func (m *Meter) answerProbe(w http.ResponseWriter, r *request) {
	d := m.check(r.Context(), r.who, r.host)
	if _, err := r.settings.prices(); err != nil {
		d = guard.DeniedBy(policy.PriceUnknown, err)
	}
	_ = wire.WriteLine(w, d)
}

// order sends one order to the meter that a URL names.
func order(ctx context.Context, meter *url.URL, path string, body, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	data, err := wire.Encode(body)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+meter.Host+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	req.Header = proxyAuthorization(meter)
	return exchange(&http.Transport{DisableKeepAlives: true}, req, answer)
}

func exchange(transport *http.Transport, req *http.Request, answer any) error {
	res, err := transport.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("the meter does not answer: %w", err)
	}
	defer func() { _ = res.Body.Close() }()
	data, err := io.ReadAll(io.LimitReader(res.Body, 1<<20))
	switch {
	case err != nil:
		return err
	case res.StatusCode != http.StatusOK:
		return errors.New(strings.TrimPrefix(strings.TrimSpace(string(data)), "vaduno: "))
	}
	return wire.Decode(data, answer)
}
