package server

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

// spending is the data behind the dashboard's charts. It includes held money, and dates each payment by its reservation.
// Currencies are never added together.
type spending struct {
	Account    string  `json:"account"`
	Total      share   `json:"total"`
	Steps      []share `json:"steps"`
	ByMerchant []share `json:"by_merchant"`
	ByAgent    []share `json:"by_agent"`
	ByModel    []share `json:"by_model"`
}

type share struct {
	Name  string                   `json:"name,omitzero"`
	From  time.Time                `json:"from,omitzero"`
	Money map[string]policy.Amount `json:"money"`
	Calls int64                    `json:"calls"`
}

const (
	maxSteps  = 120
	maxShares = 50
)

// spend reads "steps" spans of length "step" that end at "until", from the usage index.
func (s *Server) spend(r *request) (any, error) {
	query := r.URL.Query()
	step, err := policy.ParseSpan(cmp.Or(query.Get("step"), "1h"))
	if err != nil || time.Duration(step) > 366*24*time.Hour {
		return nil, invalid("step must be a span such as 1h or 7d, of at most 366d")
	}
	steps, err := r.number("steps", 24, maxSteps)
	if err != nil {
		return nil, err
	}
	length := time.Duration(step)
	until := time.Now().UTC().Truncate(length).Add(length)
	if query.Has("until") {
		if until, err = time.Parse(time.RFC3339, query.Get("until")); err != nil || until.Year() < 2000 || until.Year() > 2200 {
			return nil, invalid("until must be a time such as 2026-01-31T00:00:00Z")
		}
	}
	from := until.Add(-length * time.Duration(steps))
	out, err := ledger.View(r.Context(), s.store, func(tx *ledger.Tx) (spending, error) {
		out := spending{Account: "workspace:" + r.token.Workspace}
		var agents []string
		if r.sees() {
			out.Account = policy.Root
			for _, g := range tx.Grants() { // Those that have ended name the agents that were removed.
				agents = append(agents, g.Account)
			}
		}
		read := func(name, account string, m policy.Meter) share {
			t := tx.Usage(ledger.Scope{Debit: ledger.Debit{Account: account}}, m)
			return share{Name: name, Money: t.Money, Calls: t.Calls}
		}
		whole := policy.Meter{From: from.UnixNano(), Until: until.UnixNano()}
		out.Total = read("", out.Account, whole)
		for at := from; at.Before(until); at = at.Add(length) {
			part := read("", out.Account, policy.Meter{From: at.UnixNano(), Until: at.Add(length).UnixNano()})
			part.From = at
			out.Steps = append(out.Steps, part)
		}
		for _, account := range slices.Compact(slices.Sorted(slices.Values(agents))) {
			if agent, isAgent := strings.CutPrefix(account, "agent:"); isAgent {
				out.ByAgent = append(out.ByAgent, read(agent, account, whole))
			}
		}
		whole.Each = "merchant"
		for _, whole.Bucket = range tx.Buckets(out.Account, whole.Each) {
			out.ByMerchant = append(out.ByMerchant, read(cmp.Or(whole.Bucket, "unknown"), out.Account, whole))
		}
		models := tx.UsageByModel(out.Account, from, until)
		for _, model := range slices.Sorted(maps.Keys(models)) {
			out.ByModel = append(out.ByModel, share{Name: model, Money: models[model].Money, Calls: models[model].Calls})
		}
		out.ByAgent, out.ByMerchant, out.ByModel = largest(out.ByAgent), largest(out.ByMerchant), largest(out.ByModel)
		return out, nil
	})
	if err == nil && !r.sees() {
		out.ByAgent, err = r.agentsInView(from, until)
	}
	return out, err
}

// agentsInView gives what each agent spent in the viewer's workspace. An agent's own account cannot tell, as it may have moved.
func (r *request) agentsInView(from, until time.Time) ([]share, error) {
	if !from.Before(until) {
		return nil, nil
	}
	q := budget.Query{Since: from.Format(time.RFC3339Nano), Until: until.Format(time.RFC3339Nano), By: []string{"agent"}, Visible: r.sees}
	sums, err := r.guard.Report(r.Context(), q)
	var shares []share
	for _, row := range sums.Rows {
		if *row.Agent == "" || row.Currency == "" {
			continue
		}
		i := slices.IndexFunc(shares, func(s share) bool { return s.Name == *row.Agent })
		if i < 0 {
			i, shares = len(shares), append(shares, share{Name: *row.Agent, Money: map[string]policy.Amount{}})
		}
		shares[i].Money[row.Currency] = row.Spent.Plus(row.Held)
		shares[i].Calls += row.Count
	}
	return largest(shares), err
}

// largest keeps the shares with the most money in any one currency.
func largest(shares []share) []share {
	most := func(s share) (most policy.Amount) {
		for _, amount := range s.Money {
			most = max(most, amount)
		}
		return most
	}
	shares = slices.DeleteFunc(shares, func(s share) bool { return most(s) == 0 })
	slices.SortStableFunc(shares, func(a, b share) int { return cmp.Compare(most(b), most(a)) })
	return shares[:min(len(shares), maxShares)]
}
