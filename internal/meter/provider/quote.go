// Package provider prices requests to the providers of models.
package provider

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/meter/paid"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

// Class says how the meter treats a request.
type Class int

// The classes.
const (
	Free Class = iota
	Priced
	Unpriced
)

// ErrUnpriced is the error of a request that needs a person.
var ErrUnpriced = errors.New("the meter cannot bound the cost of this request")

// Classify sorts a request without reading its body.
func Classify(_ paid.Provider, r *http.Request) Class {
	switch {
	case r.Method != http.MethodPost:
		return Free
	case strings.HasSuffix(r.URL.Path, "/chat/completions"):
		return Priced
	}
	return Unpriced
}

// Quote is the worst case of one request.
type Quote struct {
	Model   string
	Worst   price.Cost
	Body    []byte
	in, out price.Cost
}

// Bill is what a request cost.
type Bill struct {
	Model string
	Cost  price.Cost
	Exact bool
}

// NewQuote prices a request.
func NewQuote(b *price.Book, _ paid.Provider, _ *http.Request, body []byte) (*Quote, error) {
	model := gjson.GetBytes(body, "model").Str
	p, ok := b.Own(model)
	limit := gjson.GetBytes(body, "max_tokens").Int()
	if limit <= 0 {
		limit = p.MaxOutput
	}
	if !ok || limit <= 0 {
		return nil, &guard.Denial{Code: policy.PriceUnknown, Reason: "no price or output limit is known for the model"}
	}
	q := &Quote{Model: model, Body: body, in: price.Cost(p.Input), out: price.Cost(p.Output)}
	q.Worst = q.in.Times(int64(len(body))).Plus(q.out.Times(limit))
	return q, nil
}

// Watch calls done with the bill.
func (q *Quote) Watch(res *http.Response, done func(Bill)) {
	body, _ := io.ReadAll(res.Body)
	_ = res.Body.Close()
	res.Body = io.NopCloser(bytes.NewReader(body))
	bill := Bill{q.Model, q.Worst, false}
	if u := gjson.GetBytes(body, "usage"); u.IsObject() {
		bill = Bill{q.Model, q.in.Times(u.Get("prompt_tokens").Int()).Plus(q.out.Times(u.Get("completion_tokens").Int())), true}
	}
	done(bill)
}
