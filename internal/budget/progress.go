package budget

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Progress is what the meter of a run knows, and the ledger does not yet. It changes with every request, so it is kept
// beside the journal and not in it. No limit reads it. If the meter is killed, it tells which part of a lease is exact.
type Progress struct {
	// Leases gives the requests that each open lease has paid for so far, by the id of its entry.
	Leases   map[string][]policy.Intent `json:"leases,omitzero"`
	Refusals []ledger.RunRefusal        `json:"refusals,omitzero"`
	// Recent is what the run has spent in the span Over that ends now, in the run's currency.
	Recent policy.Amount `json:"recent,omitzero"`
	Over   policy.Span   `json:"over,omitzero"`
}

// pace gives the spending of an hour at the recent rate. That rate is taken over at least some time.
func (p Progress) pace(atLeast time.Duration) policy.Amount {
	spans := float64(time.Hour) / float64(max(time.Duration(p.Over), atLeast))
	return policy.Amount(min(float64(p.Recent)*spans, float64(policy.MaxAmount)))
}

// keptProgress is a run's last progress, with the run's account and the time at which it arrived.
type keptProgress struct {
	Progress
	Account string    `json:"account"`
	At      time.Time `json:"at"`
}

// liveRuns holds the last progress of each run, by the run's id.
type liveRuns map[string]keptProgress

// billed gives the part of a held entry that the provider has billed already. The entry and several runs may each
// tell it, and the one that knows of the most requests is the newest. A run is believed only about its own leases.
func (live liveRuns) billed(e Entry) []ledger.Line {
	if e.State != ledger.Held || e.Lease.IsZero() { // A deferred request is no lease any more.
		return nil
	}
	newest := slices.DeleteFunc(slices.Clone(e.Lines), func(l ledger.Line) bool { return !isSpent(l) })
	for _, p := range live {
		var lines []ledger.Line
		for _, in := range p.Leases[e.ID] {
			in.Currency = e.Currency // Nothing has checked the meter's own text.
			lines = append(lines, ledger.Line{Intent: in})
		}
		if len(lines) < maxIntents && callsOf(lines) > callsOf(newest) && slices.Contains(e.AccountNames(), p.Account) {
			newest = lines
		}
	}
	return newest
}

func callsOf(lines []ledger.Line) (calls int64) {
	for _, l := range lines {
		calls += max(l.Calls, 1)
	}
	return calls
}

// restOf gives what a lease holds beyond its billed lines. An open-ended request can cost more than its lease holds.
func restOf(e Entry, billed []ledger.Line) ledger.Line {
	rest := e.Lines[0]
	rest.Amount = max(total(e.Lines, rest.Currency)-total(billed, rest.Currency), 0)
	rest.Calls = max(callsOf(e.Lines)-callsOf(billed), 0)
	rest.Model, rest.Tokens, rest.Unknown, rest.Estimate, rest.Refunded = "", nil, false, 0, 0
	return rest
}

// split gives the two parts of each open lease that has been billed something, for a [ledger.Filter].
func (live liveRuns) split(held []Entry) (billed, unbilled []*Entry) {
	for _, e := range held {
		spent := e
		spent.State, spent.Lines = ledger.Executed, live.billed(e)
		if len(spent.Lines) == 0 {
			continue
		}
		e.Lines = []ledger.Line{restOf(e, spent.Lines)}
		billed, unbilled = append(billed, &spent), append(unbilled, &e)
	}
	return billed, unbilled
}

// Holds is some held entries, with the part of them that providers have billed already.
type Holds struct {
	// Reserved is all that the entries count for. Guessed is the part of Billed that is an estimate.
	Reserved, Billed, Guessed ledger.Postings
}

func (live liveRuns) holds(held []Entry) Holds {
	h := Holds{ledger.Postings{}, ledger.Postings{}, ledger.Postings{}}
	for _, e := range held {
		h.Reserved.Add(e)
		e.Lines = live.billed(e)
		h.Billed.Add(e)
		e.Lines = slices.DeleteFunc(e.Lines, func(l ledger.Line) bool { return !l.Unknown })
		h.Guessed.Add(e)
	}
	return h
}

// BilledSoFar reads what the meters last reported, and gives a function that applies that to some held entries.
func (g *Guard) BilledSoFar(ctx context.Context) func(held []Entry) Holds {
	return g.progress(ctx).holds
}

// progress reads what the meters last reported. What cannot be read is left out, so its leases show as held.
func (g *Guard) progress(ctx context.Context) liveRuns {
	live := liveRuns{}
	all, _ := g.progressStore().Progress(ctx)
	for run, data := range all {
		var p keptProgress
		if wire.DecodeRecord(data, &p) == nil {
			live[run] = p
		}
	}
	return live
}

// progressStore keeps one value for each run. A team's database is one, and a home has a [progressFolder].
type progressStore interface {
	KeepProgress(ctx context.Context, run string, progress []byte) error
	Progress(context.Context) (map[string][]byte, error)
	EraseProgress(ctx context.Context, run string) error
}

func (g *Guard) progressStore() progressStore {
	shared, ok := g.store.(progressStore)
	if ok {
		return shared
	}
	return progressFolder(g.inbox)
}

// progressFolder is the path of a home, which has a file for each run. The empty path keeps nothing.
type progressFolder string

func (f progressFolder) path(name string) string { return filepath.Join(string(f), "runs", name) }

// KeepProgress does not wait for the disk, since the file is replaced again within seconds.
func (f progressFolder) KeepProgress(_ context.Context, run string, progress []byte) error {
	if f == "" {
		return nil
	}
	if err := os.Mkdir(f.path(""), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	draft := f.path(rand.Text())
	defer func() { _ = os.Remove(draft) }()
	if err := os.WriteFile(draft, progress, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, f.path(run+".json"))
}

func (f progressFolder) Progress(context.Context) (map[string][]byte, error) {
	if f == "" {
		return nil, nil
	}
	all := map[string][]byte{}
	files, err := os.ReadDir(f.path(""))
	for _, file := range files {
		run, isProgress := strings.CutSuffix(file.Name(), ".json")
		if isProgress {
			all[run], _ = os.ReadFile(f.path(file.Name())) // The run may just have ended.
		}
	}
	return all, err
}

func (f progressFolder) EraseProgress(_ context.Context, run string) error {
	return os.Remove(f.path(run + ".json"))
}
