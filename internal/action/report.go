package action

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/report"
)

// Filter chooses payments. Its fields are those of a [budget.Query].
type Filter struct {
	Since string            `json:"since"`
	Until string            `json:"until"`
	Month string            `json:"month"`
	Where map[string]string `json:",embed"`
}

// FilterOf gives the filter of a query.
func FilterOf(q budget.Query) Filter {
	return Filter{Since: q.Since, Until: q.Until, Month: q.Month, Where: q.Where}
}

// query completes a query with the filter, and confines it to what the token may see.
func (f Filter) query(r *request, q budget.Query) (budget.Query, error) {
	q.Since, q.Until, q.Month, q.Where = f.Since, f.Until, f.Month, f.Where
	if !r.seesAll() {
		q.Visible = r.sees
	}
	workspace, given := q.Where["workspace"]
	if given && !r.sees("workspace:"+workspace) {
		return q, forbidden("this token may read only workspace %q", r.token.Workspace)
	}
	if err := q.Validate(); err != nil {
		return q, Invalid("%v", err)
	}
	return q, nil
}

// Report sums payments. By lists keys with commas between them, and Format is "json" or "csv".
type Report struct {
	Filter
	By     string `json:"by"`
	Format string `json:"format"`
}

// Sums is the output of [Report].
type Sums struct {
	budget.Report
	// CSV is set if that format was asked for. The server then sends it in place of JSON.
	CSV []byte `json:"-"`
}

func (in Report) run(ctx context.Context, r *request) (Sums, error) {
	q, err := in.query(r, budget.Query{By: report.SplitKeys([]string{in.By})})
	if err != nil {
		return Sums{}, err
	}
	if !slices.Contains([]string{"", "json", "csv"}, in.Format) {
		return Sums{}, Invalid("format must be json or csv")
	}
	sums, err := r.guard.Report(ctx, q)
	if err != nil || in.Format != "csv" {
		return Sums{Report: sums}, err
	}
	var csv bytes.Buffer
	err = report.SpendCSV(&csv, sums, q.By)
	return Sums{Report: sums, CSV: csv.Bytes()}, err
}

// maxEntries is the most entries that one page may hold.
const maxEntries = 2000

// ListEntries reads one page of entries. [Search] reads them all.
type ListEntries struct {
	Filter
	State     string  `json:"state"`
	Estimated bool    `json:"estimated"`
	Unpriced  bool    `json:"unpriced"`
	Limit     *uint64 `json:"limit"`
	After     string  `json:"after"`
	Order     string  `json:"order"`
}

// EntryPage is the output of [ListEntries].
type EntryPage struct {
	Entries []budget.Entry `json:"entries"`
	// Next is the After that gives the next page. It is empty on the last page.
	Next string `json:"next,omitzero"`
}

func (in ListEntries) run(ctx context.Context, r *request) (page EntryPage, err error) {
	oldestFirst, badOrder := isOldestFirst(in.Order)
	limit, badLimit := bounded("limit", in.Limit, 100, maxEntries)
	q, err := in.query(r, budget.Query{
		State: in.State, Estimated: in.Estimated, Unpriced: in.Unpriced, After: in.After, NewestFirst: !oldestFirst,
		Limit: int(limit) + 1, // The extra entry shows whether there is a next page.
	})
	if err := cmp.Or(err, badOrder, badLimit); err != nil || limit == 0 {
		return page, err
	}
	for e, err := range r.guard.Search(ctx, q) {
		if err != nil {
			return EntryPage{}, err
		}
		page.Entries = append(page.Entries, e)
	}
	if len(page.Entries) == q.Limit {
		page.Entries, page.Next = page.Entries[:limit], page.Entries[limit-1].ID
	}
	return page, nil
}
