package team

import (
	"context"
	"iter"
	"net/url"
	"strconv"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/budget"
)

// EntryPage is the answer of GET /v1/entries.
type EntryPage struct {
	Entries []budget.Entry `json:"entries"`
	// Next is the "after" parameter that gives the next page. It is left out on the last page.
	Next string `json:"next,omitzero"`
}

// MaxEntries is the most entries that one page may hold.
const MaxEntries = 2000

// parameters gives the filters of a query, and those of some more parameters that are not empty.
func parameters(q budget.Query, more map[string]string) string {
	values := url.Values{}
	more["since"], more["until"], more["month"] = q.Since, q.Until, q.Month
	for name, value := range more {
		if value != "" {
			values.Set(name, value)
		}
	}
	for key, value := range q.Where {
		values.Set(key, value)
	}
	return values.Encode()
}

// Report sums the payments that the query chooses and the token may see.
func (o Operator) Report(ctx context.Context, q budget.Query) (report budget.Report, err error) {
	err = o.call(ctx, "/v1/report?"+parameters(q, map[string]string{"by": strings.Join(q.By, ",")}), nil, &report)
	return report, err
}

// Search gives the entries that the query chooses and the token may see.
func (o Operator) Search(ctx context.Context, q budget.Query) iter.Seq2[budget.Entry, error] {
	return func(yield func(budget.Entry, error) bool) {
		more := map[string]string{"state": q.State, "after": q.After, "limit": strconv.Itoa(MaxEntries)}
		if !q.NewestFirst {
			more["order"] = "oldest"
		}
		if q.Estimated {
			more["estimated"] = "true"
		}
		for given := 0; ; {
			var page EntryPage
			if err := o.call(ctx, "/v1/entries?"+parameters(q, more), nil, &page); err != nil {
				yield(budget.Entry{}, err)
				return
			}
			for _, e := range page.Entries {
				if given++; !yield(e, nil) || given == q.Limit {
					return
				}
			}
			if more["after"] = page.Next; page.Next == "" {
				return
			}
		}
	}
}
