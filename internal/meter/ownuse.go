package meter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/meter/ownuse"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// agentUse answers the hook's orders about the agent's own use of its model, and words the answers.
type agentUse struct {
	*Meter
	host    host.Host
	counter *ownuse.Counter

	mu sync.Mutex
	// stopped is why the last turn was ended, if it was.
	stopped string
	// warnings wait for the next answer that the user sees.
	warnings []string
	// saidUnwritten is set once the user has been told that there is no transcript.
	saidUnwritten bool
}

func newAgentUse(m *Meter, who identity) *agentUse {
	a := &agentUse{Meter: m}
	a.host, _ = hosts.Named(who.Host)
	payer := who.payer("")
	a.counter = ownuse.NewCounter(meterctl.OwnUseFile(m.home, who.Session), a.host.OwnUse, payer, a.books)
	return a
}

func (a *agentUse) books() (ownuse.Books, error) {
	s := a.settings.get()
	book, err := s.prices()
	if err == nil {
		err = book.Err()
	}
	version := struct {
		*settings
		written int64
	}{s, time.Now().Unix()} // A team's ledger cannot be watched, so its answer holds within the second.
	if !s.joined {
		version.written = bolt.Written(a.home).UnixNano()
	}
	return ownuse.Books{Ledger: s.engine.Gate(), Prices: book, Version: version, Warn: a.warnUser}, err
}

func (a *agentUse) warnUser(warning string) {
	a.warn(warning)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.warnings = append(a.warnings, warning)
}

// tend counts between the hook's orders until the context ends, and then books what is left. An error here comes
// again at the next order, where it stops the agent.
func (a *agentUse) tend(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
		_ = a.counter.Tend(context.WithoutCancel(ctx), ctx.Err() != nil)
	}
}

func (a *agentUse) obey(ctx context.Context, body []byte) (answer host.UseAnswer, err error) {
	var order host.UseOrder
	if err := wire.Decode(body, &order); err != nil {
		return answer, err
	}
	if a.host.OwnUse == nil {
		return answer, errors.New(a.host.Title + " has no transcript that the meter can read")
	}
	denial, err := a.counter.Hear(ctx, order)
	if err != nil {
		return answer, err
	}
	if denial != nil {
		answer.Stop = a.stopMessage(*denial)
		a.notifyOf(*denial)
		a.tallies.refused(nil, denial.Code, answer.Stop)
	}
	unwritten := a.counter.Unwritten()
	a.mu.Lock()
	defer a.mu.Unlock()
	switch order.Moment {
	case host.AtCall, host.AtResults:
		a.stopped = answer.Stop
	case host.AtSessionEnd:
		answer.Stop, a.stopped = a.stopped, ""
	case host.AtPrompt: // The host shows why it refuses a prompt.
		a.stopped = ""
	default:
	}
	if unwritten && !a.saidUnwritten {
		a.saidUnwritten = true
		cure := "To cap it, start it with 'vaduno-hook run -- " + a.host.Name + "'."
		a.warnings = append(a.warnings, "vaduno: this session keeps no transcript, so its own model use "+
			"is not counted. "+cure)
		meterctl.NoteUncounted(a.home, a.host.Title, "it kept no transcript. "+cure)
	}
	answer.Message, a.warnings = strings.Join(a.warnings, "\n"), nil
	return answer, nil
}

// stopMessage leads with what the person can do.
func (a *agentUse) stopMessage(d budget.Decision) string {
	advice := cmp.Or(sentence(d.Hint), adviceToPerson(d.Code))
	if d.Code == policy.CurrencyMismatch {
		advice = "Models are priced in USD, so add its rate under [rates] in " + config.FileName +
			", or set agent = false under [meter]."
	}
	return fmt.Sprintf("vaduno: %s: %s %s is stopped, because its own model use counts as spending, and %s",
		d.Code, advice, a.host.Title, causeOf(d))
}
