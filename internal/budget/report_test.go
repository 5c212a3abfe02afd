package budget_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

var reportKeys = strings.Fields("merchant agent workspace project session host rule category model day")

// forgetful is a store that drops some summaries, as if an older build had written those rows.
type forgetful struct {
	ledger.Store
	drop func() bool
}

func (f forgetful) Update(ctx context.Context, decide func(ledger.Reader) (ledger.Changes, error)) error {
	return f.Store.Update(ctx, func(r ledger.Reader) (ledger.Changes, error) {
		changes, err := decide(r)
		maps.DeleteFunc(changes.Index, func(key string, _ []byte) bool {
			return (key[0] == 't' || key[0] == 'j') && f.drop()
		})
		return changes, err
	})
}

// history is a ledger that random acts fill.
type history struct {
	*budget.Guard
	*rand.Rand
	t     *testing.T
	now   time.Time
	zone  *time.Location
	set   policy.Set
	calls []budget.Request
	// estimates adds up the estimated figures that were compared.
	estimates policy.Amount
}

func (h *history) oneOf(values ...string) string { return values[h.IntN(len(values))] }

func (h *history) intent() policy.Intent {
	in := policy.Intent{
		Rule: h.oneOf("pay", "buy"), Merchant: h.oneOf("a.example", "b.example", ""), Category: h.oneOf("llm", ""),
	}
	switch h.IntN(10) {
	case 0:
		in.Ask = "it has no price"
	case 1:
		in.Operations = []string{"read"}
	default:
		in.Amount, in.Currency = policy.Amount(1+h.Int64N(9_000_000)), h.oneOf("USD", "USD", "EUR", "JPY")
		if h.IntN(3) == 0 {
			in.Amount, in.Unknown, in.Estimate = 0, true, in.Amount
		}
	}
	return in
}

func (h *history) pay() {
	req := budget.Request{Intents: []policy.Intent{h.intent()}, Call: budget.Call{
		ID: fmt.Sprint("call", len(h.calls)), Digest: fmt.Sprint(len(h.calls)), Session: h.oneOf("s1", "s2", "s3"),
		Host:   h.oneOf("claude", "codex", ""),
		Caller: budget.Caller{Agent: h.oneOf("ann", "bo", ""), Project: h.oneOf("/p/one", "/p/two", "")},
	}}
	if kind := h.IntN(6); kind == 0 {
		req.Intents = append(req.Intents, h.intent(), h.intent())
	} else if kind == 1 {
		req.Intents[0], req.Slice = policy.Intent{
			Merchant: "llm.example", Model: "small", Amount: 100,
		}, &budget.Slice{Amount: policy.Unit, Calls: 50}
	}
	h.Authorize(h.t.Context(), req)
	h.calls = append(h.calls, req)
}

// act does one random thing. Many acts are refused, such as the refund of a hold, and then change nothing.
func (h *history) act() {
	ctx := h.t.Context()
	req := h.calls[len(h.calls)-1-h.IntN(min(len(h.calls), []int{3, 1000}[h.IntN(2)]))]
	settlement := budget.Settlement{
		Call: req.Call, Outcome: budget.Outcome(h.oneOf("executed", "executed", "failed", "never_ran")),
	}
	switch n := h.IntN(20); {
	case n < 7:
		h.pay()
	case n < 14 && req.Slice != nil:
		settlement.Lease, settlement.Outcome = true, budget.Outcome(h.oneOf("executed", "running"))
		settlement.Intents = []policy.Intent{
			{Merchant: "llm.example", Model: h.oneOf("small", "large"), Amount: 700, Calls: 1 + h.Int64N(9)},
		}
		guess := policy.Intent{Merchant: "llm.example", Model: "new", Unknown: true, Estimate: 900}
		guess.Tokens = &policy.Tokens{Input: 1 + h.Int64N(99), Cached: h.Int64N(2), Output: h.Int64N(99)}
		settlement.Intents = append(settlement.Intents, guess)
		if settlement.Outcome == budget.Running {
			settlement.Intents = append(settlement.Intents,
				policy.Intent{Merchant: "llm.example", Amount: 5000, Calls: 30})
		}
		_, _ = h.Settle(ctx, settlement)
	case n < 14:
		_, _ = h.Settle(ctx, settlement)
	case n < 16:
		_, _ = h.Refund(ctx, req.ID, policy.Amount(h.Int64N(3)*1000))
	case n == 16:
		_, _ = h.Release(ctx, req.ID)
	case n == 17 && h.IntN(2) == 0:
		_, _ = h.Confirm(ctx, req.ID)
	case n == 17:
		_, _ = h.SetCost(ctx, req.ID, h.IntN(2), policy.Amount(h.Int64N(2))*4*policy.Unit)
	case n == 18 && h.IntN(8) == 0:
		_, _ = h.Reset(ctx)
	case n == 18:
		e, err := h.Entry(ctx, req.ID)
		for i := 0; err == nil && i < len(e.Lines); i++ {
			c := budget.Correction{Entry: e.ID, Line: i, From: e.Estimated(e.Lines[i])}
			c.To, c.Estimate = policy.Amount(h.Int64N(3)*500), h.IntN(3) == 0
			_ = h.Correct(ctx, []budget.Correction{c})
		}
	case n == 19 && h.IntN(4) == 0: // Ann moves, and Bo comes or goes.
		h.set.Agents = map[string]policy.Policy{
			"ann": {Workspace: h.oneOf("lab", "ops")}, h.oneOf("bo", "bo", "cy"): {},
		}
	}
	h.now = h.now.Add(time.Duration(h.Int64N(int64(4*time.Hour))) - 30*time.Minute) // Sometimes the clock is set back.
}

func (h *history) labels(e budget.Entry, l ledger.Line) map[string]string {
	labels := map[string]string{
		"merchant": l.Merchant, "project": e.Project, "session": e.Session, "host": e.Host, "rule": l.Rule,
		"category": l.Category,
		"model":    l.Model, "day": e.At.In(h.zone).Format(time.DateOnly),
	}
	for _, d := range e.Accounts {
		kind, name, _ := strings.Cut(d.Account, ":")
		labels[kind] = name
	}
	return labels
}

// recompute answers a query naively from the journal. It gives the sums, and the entries oldest first.
func (h *history) recompute(entries []budget.Entry, q budget.Query) (sums map[string]ledger.Figures, ids []string) {
	sums = map[string]ledger.Figures{}
	for _, e := range entries {
		counted := false
		for _, l := range e.Lines {
			labels := h.labels(e, l)
			day := labels["day"]
			chosen := strings.HasPrefix(day, q.Month) && day >= q.Since && (q.Until == "" || day < q.Until)
			for key, want := range q.Where {
				chosen = chosen && labels[key] == want
			}
			guessedIn := func(state string) bool {
				return l.Unknown && l.Amount > l.Refunded && (state == "executed" || state == "failed")
			}
			chosenIn := func(state string) bool {
				return chosen && (q.State == "" || q.State == state) && (!q.Estimated || guessedIn(state))
			}
			if chosenIn(e.State) && !slices.Contains(ids, e.ID) {
				ids = append(ids, e.ID)
			}
			state := e.State
			if state == "held" && !e.Lease.IsZero() && l.Model != "" {
				state = "executed" // An open lease has been billed for it already.
			}
			if !chosenIn(state) {
				continue
			}
			var values []string
			for _, key := range q.By {
				values = append(values, labels[key])
			}
			group := fmt.Sprintf("%q %s", values, l.Currency)
			f := sums[group]
			switch {
			case e.State == "released":
				continue
			case l.Currency == "" && l.Ask != "" && e.State != "held" && !counted:
				f.Unpriced, counted = f.Unpriced+1, true
			case l.Amount == 0 && l.Tokens == nil:
				continue
			case state == "held":
				if f.Held += l.Amount; e.Lease.IsZero() {
					f.Count += max(l.Calls, 1)
				}
			default:
				f.Spent, f.Refunded, f.Count = f.Spent+l.Amount-l.Refunded, f.Refunded+l.Refunded,
					f.Count+max(l.Calls, 1)
			}
			if guessedIn(state) {
				f.Estimated += l.Amount - l.Refunded
			}
			if l.Tokens != nil {
				f.InputTokens += l.Tokens.Input
				f.CachedTokens += l.Tokens.Cached
				f.OutputTokens += l.Tokens.Output
			}
			f.Currency = l.Currency
			sums[group] = f
		}
	}
	return sums, ids
}

func (h *history) query(entries []budget.Entry) budget.Query {
	e := entries[h.IntN(len(entries))]
	labels := h.labels(e, e.Lines[0])
	q := budget.Query{
		Where: map[string]string{}, State: h.oneOf("", "", "", "held", "failed"), Estimated: h.IntN(4) == 0,
	}
	for _, i := range h.Perm(len(reportKeys))[:h.IntN(len(reportKeys)+1)] {
		q.By = append(q.By, reportKeys[i])
	}
	for range h.IntN(3) {
		key := h.oneOf(reportKeys...)
		q.Where[key] = labels[key]
	}
	switch h.IntN(5) {
	case 0:
		q.Month = labels["day"][:7]
	case 1:
		q.Since = labels["day"]
	case 2:
		q.Until = labels["day"]
	}
	return q
}

// compareStatus checks the estimated part of each of Lab's limits, which are in dollars at a rate of one to one.
func (h *history) compareStatus(entries []budget.Entry) {
	var epoch uint64
	for event, err := range h.Events(h.t.Context(), 0) {
		must(0, err)
		if event.Account != nil && event.Account.Name == "workspace:lab" {
			epoch = event.Account.Epoch
		}
	}
	for _, limit := range must(h.Status(h.t.Context(), budget.StatusQuery{Session: "s1"})).Limits {
		var want policy.Amount
		for _, e := range entries {
			i := slices.Index(e.AccountNames(), limit.Account)
			counts := i >= 0 && map[string]bool{
				"total":   e.Accounts[max(i, 0)].Epoch == epoch,
				"session": e.Session == "s1",
				"7d":      h.now.Sub(e.At) < 7*24*time.Hour,
			}[limit.Per]
			for _, l := range e.Lines {
				if counts && (limit.Each == "" || cmp.Or(l.Merchant, "unknown") == limit.Bucket) {
					want += e.Estimated(l)
					if e.State == ledger.Held && !e.Lease.IsZero() && l.Model != "" && l.Unknown {
						want += l.Amount - l.Refunded // An open lease has been billed for it already.
					}
				}
			}
		}
		h.estimates += want
		if limit.Estimated != want.String() {
			h.t.Fatalf("%+v: want %s estimated", limit, want)
		}
	}
}

func (h *history) compare() {
	var entries []budget.Entry
	for event, err := range h.Events(h.t.Context(), 0) {
		if must(0, err); event.Entry == nil {
			continue
		}
		if i := slices.IndexFunc(entries, func(e budget.Entry) bool { return e.ID == event.Entry.ID }); i >= 0 {
			entries[i] = *event.Entry
		} else {
			entries = append(entries, *event.Entry)
		}
	}
	h.compareStatus(entries)
	for range 12 {
		q := h.query(entries)
		sums, ids := h.recompute(entries, q)
		got := map[string]ledger.Figures{}
		for _, row := range must(h.Report(h.t.Context(), q)).Rows {
			got[fmt.Sprintf("%q %s", row.Values(q.By), row.Currency)] = row.Figures
		}
		if !maps.Equal(got, sums) {
			h.t.Fatalf("%+v:\n got %v\nwant %v", q, got, sums)
		}
		if q.Limit, q.NewestFirst = len(ids)/3+1, h.IntN(2) == 0; q.NewestFirst {
			slices.Reverse(ids)
		}
		var found []string
		for more := true; more; {
			more = false
			for e, err := range h.Search(h.t.Context(), q) {
				found, q.After, more = append(found, must(e.ID, err)), e.ID, true
			}
		}
		if !slices.Equal(found, ids) {
			h.t.Fatalf("%+v:\n got %v\nwant %v", q, found, ids)
		}
	}
}

func TestReportsEqualARecomputationFromTheJournal(t *testing.T) {
	// Each history of about five weeks crosses a change of the clocks. Santiago's skips a midnight, and Havana's
	// repeats one.
	for seed, start := range []string{
		"America/New_York 2026-02-20", "America/Santiago 2026-08-20", "America/Havana 2026-10-15",
		"Australia/Lord_Howe 2026-03-20",
	} {
		t.Run(start, func(t *testing.T) {
			t.Parallel()
			zone, date, _ := strings.Cut(start, " ")
			h := &history{
				Rand: rand.New(rand.NewPCG(uint64(seed), 1)), t: t, now: must(time.Parse(time.DateOnly, date)),
				zone: must(time.LoadLocation(zone)),
			}
			h.set = policy.Set{
				Root: policy.Policy{Timezone: zone}, Workspaces: map[string]policy.Policy{"lab": {}, "ops": {}},
				Agents: map[string]policy.Policy{"ann": {}, "bo": {}},
			}
			most := new(1_000_000 * policy.Unit)
			h.set.Root.Currency, h.set.Rates = "USD", map[string]string{"EUR": "1", "JPY": "1"}
			h.set.Workspaces["lab"] = policy.Policy{Currency: "USD", Limits: []policy.Limit{
				{Amount: most, Per: "total"}, {Amount: most, Per: "session"},
				{Amount: most, Per: "7d", Each: "merchant"},
			}}
			h.set.Agents["ann"] = policy.Policy{Workspace: "lab"}
			draft := must(bolt.NewDraft(t.TempDir()))
			defer draft.Discard()
			store := forgetful{draft, func() bool { return seed%2 == 1 && h.IntN(2) == 0 }}
			must(0, ledger.Start(t.Context(), store, h.now))
			h.Guard = budget.Over(store, "", budget.Options{
				Policies: func() (policy.Set, error) { return h.set, nil }, Now: func() time.Time { return h.now },
			})
			for h.pay(); len(h.calls) < 220; {
				if h.act(); h.IntN(250) == 0 {
					h.compare()
				}
			}
			h.compare()
			if h.estimates == 0 {
				t.Error("no limit ever had an estimate")
			}
			if head := must(bolt.Verify(t.Context(), store, nil)); head.Seq < 3*128 {
				t.Errorf("the journal has only %d rows, too few for several summaries", head.Seq)
			}
		})
	}
}

func TestADayIsTheWholeDayWhenTheClocksChange(t *testing.T) {
	for day, want := range map[string]string{
		"America/New_York 2026-03-08": "05:00 23h0m0s", "America/New_York 2026-11-01": "04:00 25h0m0s",
		"America/Santiago 2026-09-05": "04:00 24h0m0s", "America/Santiago 2026-09-06": "04:00 23h0m0s",
		"America/Santiago 2026-04-04": "03:00 25h0m0s",
		"America/Havana 2026-11-01":   "04:00 25h0m0s", "Asia/Beirut 2026-03-29": "22:00 23h0m0s",
		"Asia/Amman 2021-10-29": "21:00 25h0m0s",
	} {
		zone, date, _ := strings.Cut(day, " ")
		r := newRig(t, policy.Set{Root: policy.Policy{Timezone: zone}})
		report := must(r.Report(t.Context(), budget.Query{Where: map[string]string{"day": date}}))
		if got := fmt.Sprint(report.Since.UTC().Format("15:04"), " ", report.Until.Sub(report.Since)); got != want {
			t.Errorf("%s starts and lasts %s, want %s", day, got, want)
		}
	}
}

func TestASettlementGivesEachPaymentItsReference(t *testing.T) {
	r := newRig(t, cardPolicy())
	req := payment("a", "1", "2")
	r.want(req, "authorized")
	r.settle(req, budget.Executed)
	req.Intents[1].Reference = "re_2" // It may come with a later report of the same outcome.
	e := r.settle(req, budget.Executed).Entry
	if e.Reference != "re_2" || e.Lines[0].Reference != "" || e.Lines[1].Reference != "re_2" {
		t.Errorf("got %+v", e)
	}
	head := must(r.Head(t.Context()))
	if r.settle(req, budget.Executed); must(r.Head(t.Context())) != head {
		t.Error("settling again wrote a row")
	}
}
