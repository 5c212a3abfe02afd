package action

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Spend reads Steps spans of the length Step that end at Until, from the usage index.
type Spend struct {
	Step  string  `json:"step"`
	Steps *uint64 `json:"steps"`
	Until string  `json:"until"`
}

// Chart is the data behind the dashboard's charts. It includes held money, and dates each payment by its reservation.
// Currencies are never added together.
type Chart struct {
	Account    string  `json:"account"`
	Total      Share   `json:"total"`
	Steps      []Share `json:"steps"`
	ByMerchant []Share `json:"by_merchant"`
	ByAgent    []Share `json:"by_agent"`
	ByModel    []Share `json:"by_model"`
}

// Share is the part of the spending that has one name, or that falls in one step.
type Share struct {
	Name  string                   `json:"name,omitzero"`
	From  time.Time                `json:"from,omitzero"`
	Money map[string]policy.Amount `json:"money"`
	Calls int64                    `json:"calls"`
	// Held and Estimated are parts of Money.
	Held      map[string]policy.Amount `json:"held,omitzero"`
	Estimated map[string]policy.Amount `json:"estimated,omitzero"`
}

const (
	maxSteps  = 120
	maxShares = 50
	// maxHolds bounds the holds that a chart reads, so that it does not delay payments.
	maxHolds = 10_000
)

func (in Spend) run(ctx context.Context, r *request) (Chart, error) {
	step, err := policy.ParseSpan(cmp.Or(in.Step, "1h"))
	if err != nil || time.Duration(step) > 366*24*time.Hour {
		return Chart{}, Invalid("step must be a span such as 1h or 7d, of at most 366d")
	}
	steps, err := bounded("steps", in.Steps, 24, maxSteps)
	if err != nil {
		return Chart{}, err
	}
	length := time.Duration(step)
	until := time.Now().UTC().Truncate(length).Add(length)
	if in.Until != "" {
		until, err = time.Parse(time.RFC3339, in.Until)
		if err != nil || until.Year() < 2000 || until.Year() > 2200 {
			return Chart{}, Invalid("until must be a time such as 2026-01-31T00:00:00Z")
		}
	}
	from := until.Add(-length * time.Duration(steps))
	estimates, err := r.estimates(ctx)
	if err != nil {
		return Chart{}, err
	}
	billedSoFar, parts := r.guard.BilledSoFar(ctx), chartParts{estimates: estimates}
	whole := policy.Meter{From: from.UnixNano(), Until: until.UnixNano()}
	out, err := ledger.View(ctx, r.env.Store, func(tx *ledger.Tx) (Chart, error) {
		parts.Holds = billedSoFar(only(tx.HeldEntries(maxHolds), r.seesEntry))
		out := Chart{Account: "workspace:" + r.token.Workspace}
		var agents []string
		if r.seesAll() {
			out.Account = policy.Root
			for _, g := range tx.Grants() { // Grants that have ended name the agents that were removed.
				agents = append(agents, g.Account)
			}
		}
		read := func(name, account string, m policy.Meter) Share {
			t := tx.Usage(ledger.Scope{Debit: ledger.Debit{Account: account}}, m)
			return parts.split(Share{Name: name, Money: t.Money, Calls: t.Calls}, account, m)
		}
		out.Total = read("", out.Account, whole)
		for at := from; at.Before(until); at = at.Add(length) {
			part := read("", out.Account, policy.Meter{From: at.UnixNano(), Until: at.Add(length).UnixNano()})
			part.From = at
			out.Steps = append(out.Steps, part)
		}
		for _, account := range slices.Compact(slices.Sorted(slices.Values(agents))) {
			agent, isAgent := strings.CutPrefix(account, "agent:")
			if isAgent {
				out.ByAgent = append(out.ByAgent, read(agent, account, whole))
			}
		}
		each := whole
		each.Each = "merchant"
		for _, each.Bucket = range tx.Buckets(out.Account, each.Each) {
			out.ByMerchant = append(out.ByMerchant, read(cmp.Or(each.Bucket, "unknown"), out.Account, each))
		}
		ofModels := ledger.ModelsOf(out.Account)
		models := append(tx.Buckets(ofModels, each.Each), parts.Billed.Merchants(ofModels)...)
		for _, each.Bucket = range slices.Compact(slices.Sorted(slices.Values(models))) {
			out.ByModel = append(out.ByModel, read(each.Bucket, ofModels, each))
		}
		out.ByAgent, out.ByMerchant, out.ByModel = largest(out.ByAgent), largest(out.ByMerchant), largest(out.ByModel)
		return out, nil
	})
	if err == nil && !r.seesAll() {
		out.ByAgent, err = r.agentsInView(ctx, from, until)
		for i, s := range out.ByAgent {
			out.ByAgent[i] = parts.split(s, "agent:"+s.Name, whole)
		}
	}
	return out, err
}

// chartParts is the money in view that is not simply spent.
type chartParts struct {
	budget.Holds
	estimates ledger.Postings
}

// split says how much of a share is held and how much is estimated. Where running leases have been billed more than the
// ledger has for them, as for a model that they have not reported yet, it adds the rest.
func (p chartParts) split(s Share, account string, m policy.Meter) Share {
	scope := ledger.Scope{Debit: ledger.Debit{Account: account}}
	reserved, billed := p.Reserved.Usage(scope, m), p.Billed.Usage(scope, m)
	s.Held = beyond(reserved, billed).Money
	s.Estimated = p.estimates.Usage(scope, m).Plus(p.Guessed.Usage(scope, m)).Money
	all := policy.Tally{Money: s.Money, Calls: s.Calls}.Plus(beyond(billed, reserved))
	s.Money, s.Calls = all.Money, all.Calls
	return s
}

// beyond gives what one tally has more of than another.
func beyond(t, other policy.Tally) policy.Tally {
	more := policy.Tally{Money: maps.Clone(t.Money), Calls: max(t.Calls-other.Calls, 0)}
	for currency, amount := range t.Money {
		more.Money[currency] = max(amount-other.Money[currency], 0)
	}
	return more
}

// estimates reads the lines whose cost is a guess.
func (r *request) estimates(ctx context.Context) (ledger.Postings, error) {
	now, err := ledger.View(ctx, r.env.Store, func(tx *ledger.Tx) (ledger.Moment, error) { return tx.Moment(), nil })
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	all, err := ledger.ReadEstimates(ctx, r.env.Store, now, r.sees)
	if errors.Is(err, context.DeadlineExceeded) {
		return ledger.Postings{}, nil // An earlier release's journal takes long to read at first. The status says so.
	}
	return all, err
}

// agentsInView gives what each agent spent in the viewer's workspace.
// An agent's own account cannot tell that, because the agent may have moved.
func (r *request) agentsInView(ctx context.Context, from, until time.Time) ([]Share, error) {
	if !from.Before(until) {
		return nil, nil
	}
	q := budget.Query{
		Since: from.Format(time.RFC3339Nano), Until: until.Format(time.RFC3339Nano),
		By: []string{"agent"}, Visible: r.sees,
	}
	sums, err := r.guard.Report(ctx, q)
	var shares []Share
	for _, row := range sums.Rows {
		if *row.Agent == "" || row.Currency == "" {
			continue
		}
		i := slices.IndexFunc(shares, func(s Share) bool { return s.Name == *row.Agent })
		if i < 0 {
			i, shares = len(shares), append(shares, Share{Name: *row.Agent, Money: map[string]policy.Amount{}})
		}
		shares[i].Money[row.Currency] = row.Spent.Plus(row.Held)
		shares[i].Calls += row.Count
	}
	return largest(shares), err
}

// largest keeps the shares with the most money in any one currency.
func largest(shares []Share) []Share {
	most := func(s Share) (most policy.Amount) {
		for _, amount := range s.Money {
			most = max(most, amount)
		}
		return most
	}
	shares = slices.DeleteFunc(shares, func(s Share) bool { return most(s) == 0 })
	slices.SortStableFunc(shares, func(a, b Share) int { return cmp.Compare(most(b), most(a)) })
	return shares[:min(len(shares), maxShares)]
}
