package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// filters are the parameters that choose payments.
var filters = "since until month " + strings.Join(report.Keys(), " ")

// query reads the parameters of a report or of a list of entries. It chooses only what the token may see.
func (r *request) query() (budget.Query, error) {
	values := r.URL.Query()
	q := budget.Query{
		Since: values.Get("since"), Until: values.Get("until"), Month: values.Get("month"), Where: map[string]string{}, Visible: r.sees,
		By: report.SplitKeys(values["by"]), State: values.Get("state"), After: values.Get("after"), NewestFirst: values.Get("order") != "oldest",
		Estimated: values.Has("estimated"),
	}
	for _, key := range report.Keys() {
		if values.Has(key) {
			q.Where[key] = values.Get(key)
		}
	}
	if workspace, given := q.Where["workspace"]; given && !r.sees("workspace:"+workspace) {
		return q, forbidden("this token may read only workspace %q", r.token.Workspace)
	}
	switch err := q.Validate(); {
	case err != nil:
		return q, invalid("%v", err)
	case !slices.Contains([]string{"", "newest", "oldest"}, values.Get("order")):
		return q, invalid("order must be newest or oldest")
	case q.Estimated && values.Get("estimated") != "true":
		return q, invalid("estimated must be true, or be left out")
	case !slices.Contains([]string{"", "json", "csv"}, values.Get("format")):
		return q, invalid("format must be json or csv")
	}
	return q, nil
}

func (s *Server) report(r *request) (any, error) {
	q, err := r.query()
	if err != nil {
		return nil, err
	}
	sums, err := r.guard.Report(r.Context(), q)
	if err != nil || r.URL.Query().Get("format") != "csv" {
		return sums, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/csv; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="vaduno-report.csv"`)
		_ = report.SpendCSV(w, sums, q.By) // A client that has gone cannot be told.
	}), nil
}

func (s *Server) entries(r *request) (any, error) {
	q, err := r.query()
	if err != nil {
		return nil, err
	}
	limit, err := r.number("limit", 100, team.MaxEntries)
	if err != nil || limit == 0 {
		return team.EntryPage{}, err
	}
	var page team.EntryPage
	q.Limit = int(limit) + 1 // The one more tells whether there is a next page.
	for e, err := range r.guard.Search(r.Context(), q) {
		if err != nil {
			return nil, err
		}
		page.Entries = append(page.Entries, e)
	}
	if len(page.Entries) == q.Limit {
		page.Entries, page.Next = page.Entries[:limit], page.Entries[limit-1].ID
	}
	return page, nil
}
