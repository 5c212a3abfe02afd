// Package provider prices requests to the sellers of models. [Classify] says whether a request has a price, [NewQuote]
// gives its worst case, and [Quote.Watch] reads the bill from the response as it passes.
package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"
	"unicode"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/paid"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// ErrUnpriced is the error of a request whose cost has no known bound. Such a request needs a person.
var ErrUnpriced = errors.New("the meter has no price for this request")

// Quote is the worst case of one request.
type Quote struct {
	// Model is the name that the request gave. It is short and has no control characters.
	Model string
	Worst price.Cost
	// Body is what to send upstream. Nothing else here refers to the request's body.
	Body []byte

	book     *price.Book
	provider string
	endpoint *endpoint
	model    *price.Model
	at       time.Time
	// asked holds the surcharges that the request asked for. They apply if the response does not say.
	asked surcharges
	// account identifies the credential and the model, if the request left a surcharge to the account's settings.
	account uint64
	// fixed is set if a successful call costs exactly Worst.
	fixed bool
	// timed is set if the call is billed by the seconds of its audio.
	timed bool
	// dropUsage is set if the meter, and not the client, asked for the stream's usage.
	dropUsage bool
	// searches is set if every call makes one web search, which the response does not report.
	searches bool
	// unlimited is set if the request has no limit on its output, and surcharged if Worst is at a rate that it did not ask for.
	unlimited, surcharged bool
}

// Explain says, in whole sentences, why the worst case is as large as it is.
func (q *Quote) Explain() string {
	why := "That amount is the most that this request to " + q.Model + " could cost"
	if q.surcharged {
		why += ", at the provider's dearer tier or region until an answer shows that this key pays standard rates"
	}
	if q.unlimited {
		return why + ". It sets no limit on its output: set one, such as max_tokens."
	}
	return why + ". A shorter prompt, or a lower limit on its output, makes it less."
}

// Bill is what a request cost.
type Bill struct {
	Model string
	Cost  price.Cost
	// Exact is false if the response did not give its whole usage. Cost is then at least the quote's Worst.
	Exact bool
}

// NewQuote gives the worst case of a request that is [Priced]. Its error is a [*guard.Denial] or [ErrUnpriced].
// The hint of an error, if it has one, is lines to add to the config.
func NewQuote(b *price.Book, p paid.Provider, r *http.Request, body []byte) (*Quote, error) {
	path := path.Clean(r.URL.Path)
	q := &Quote{Body: body, book: b, provider: p.ID, endpoint: endpointOf(path), at: time.Now()}
	if q.endpoint == nil {
		return nil, ErrUnpriced
	}
	req := requests.Get().(*request)
	defer req.release()
	req.Quote, req.header, req.path, req.answers, req.prompts = q, r.Header, path, 1, 1
	if err := req.parse(); err != nil {
		return nil, err
	}
	if err := q.endpoint.ask(req); err != nil {
		return nil, err
	}
	if req.fault != nil {
		return nil, req.fault
	}
	return q, nil
}

func invalid(format string, args ...any) error {
	return &guard.Denial{Code: policy.PayloadInvalid, Reason: fmt.Sprintf(format, args...)}
}

func unknown(format string, args ...any) error {
	return &guard.Denial{Code: policy.PriceUnknown, Reason: fmt.Sprintf(format, args...)}
}

// unpriced gives [ErrUnpriced] with its cause.
func unpriced(cause string) error { return fmt.Errorf("%w (%s)", ErrUnpriced, cause) }

func validName(name string) bool {
	return name != "" && len(name) <= price.MaxName && !strings.ContainsFunc(name, func(c rune) bool {
		return !unicode.IsPrint(c) || c == unicode.ReplacementChar
	})
}

// find gives the price of a model that the request names.
func (q *Quote) find(name string) (*price.Model, error) {
	if !validName(name) {
		return nil, invalid("the request must name a model, in at most %d printable bytes", price.MaxName)
	}
	m, err := q.book.Find(q.provider, name), q.book.Err()
	switch {
	case err != nil:
		return nil, unknown("%s", fault.Line(err))
	case q.endpoint.media && m == nil:
		return nil, unpriced("the table lacks this model, size or quality")
	case !q.endpoint.media && (m == nil || !m.Free() && !m.Charges(price.Input, q.at)):
		return nil, fault.Hint(unknown("no price is known for the model %s. If that name is right, run 'vaduno-hook meter update', or add the lines below to %s",
			text.TOML(name), config.FileName), "%s", price.Lines(name))
	}
	return m, nil
}

// choose finds the request's model. On Azure the deployment in the path decides, whatever the body says.
func (r *request) choose(name string) (err error) {
	if _, rest, found := strings.Cut(r.path, "/openai/deployments/"); found {
		deployment, _, _ := strings.Cut(rest, "/")
		if m := r.book.Find(r.provider, name); m != nil && name != deployment {
			r.instead = append(r.instead, name)
		}
		name = deployment
	}
	if r.provider == "google" {
		name = strings.TrimPrefix(name, "models/")
	}
	if strings.Contains(name, ":online") || strings.Contains(name, "@preset/") {
		return unpriced("the model's name adds a search or stored settings")
	}
	r.Model = strings.Clone(name)
	r.model, err = r.find(name)
	return err
}

// served gives the price of the model that a response names. The owner's price for the requested model wins, and an
// unknown name changes nothing.
func (q *Quote) served(name string) (string, *price.Model) {
	if name == q.Model || q.model.Own || !validName(name) {
		return q.Model, q.model
	}
	m := q.book.Find(q.provider, name)
	if m == nil || m.ID == q.model.ID || !m.Charges(price.Input, q.at) {
		return q.Model, q.model
	}
	return strings.Clone(name), m
}

// cost prices usage at the rates of the call's start or of its end, whichever are higher.
func (q *Quote) cost(m *price.Model, usage *price.Usage, s surcharges) price.Cost {
	cost, _ := m.Cost(usage, s.mode(), q.at)
	if now := time.Now(); now.Unix()/60 != q.at.Unix()/60 {
		later, _ := m.Cost(usage, s.mode(), now)
		cost = max(cost, later)
	}
	return cost
}

// addOwnSearch counts the search that a search model makes in every call.
func (q *Quote) addOwnSearch(m *price.Model, usage *price.Usage) {
	switch {
	case !q.searches:
	case m.Charges(price.ModelSearches, q.at):
		usage[price.ModelSearches] = 1
	default:
		usage[price.WebSearches] = max(usage[price.WebSearches], 1)
	}
}

// bill prices what a response said.
func (q *Quote) bill(r *reading) Bill {
	name, m := q.served(r.named)
	s := r.surcharges
	if s.tier == "" && q.asked.tier != "flex" {
		s.tier = q.asked.tier
	}
	s.speed, s.region = cmp.Or(s.speed, q.asked.speed), cmp.Or(s.region, q.asked.region)
	q.addOwnSearch(m, &r.usage)
	cost, exact := q.cost(m, &r.usage, s), r.whole && (!s.dearTier() || m.Own || m.HasMode(price.Mode{Tier: s.tier}))
	for i := range r.rounds {
		_, m := q.served(cmp.Or(r.rounds[i].model, r.named))
		cost = cost.Plus(q.cost(m, &r.rounds[i].usage, s))
	}
	for _, fee := range [...]price.Unit{price.WebSearches, price.FileSearches} {
		exact = exact && (r.usage[fee] == 0 || m.Charges(fee, q.at))
	}
	switch {
	case r.charged && q.provider == "openrouter":
		cost, exact = r.charge, r.whole
	case r.charged:
		cost = max(cost, r.charge)
	}
	if !exact {
		return Bill{Model: name, Cost: max(cost, q.Worst)}
	}
	q.remember(s)
	return Bill{Model: name, Cost: cost, Exact: true}
}
