// Package table is the file format of the price table: the part of genai-prices' schema that the meter uses, with a
// date, credits, and the facts that genai-prices lacks.
package table

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Table is a price table.
type Table struct {
	// Date is the day on which the prices were published or fetched.
	Date      string     `json:"date"`
	Sources   []Source   `json:"sources"`
	Providers []Provider `json:"providers"`
}

// Source credits a work that the table was made from.
type Source struct {
	Name      string `json:"name"`
	Version   string `json:"version,omitzero"`
	URL       string `json:"url"`
	Licence   string `json:"licence"`
	Copyright string `json:"copyright"`
}

// Provider is one seller's models. The first model that matches a name wins.
type Provider struct {
	ID string `json:"id"`
	// Fallbacks are the providers whose prices hold for the models that this one does not list.
	Fallbacks []string `json:"fallback_model_providers,omitzero"`
	Models    []Model  `json:"models"`
}

// Model is one row.
type Model struct {
	ID       string   `json:"id"`
	Match    Match    `json:"match"`
	Window   int64    `json:"context_window,omitzero"`
	Prices   Periods  `json:"prices"`
	Variants []Period `json:"price_variants,omitzero"`
	// Source names where the row is from, if not from genai-prices.
	Source string `json:"source,omitzero"`
	Extra
}

// Extra is what LiteLLM's table adds to a row.
type Extra struct {
	MaxInput  int64 `json:"max_input,omitzero"`
	MaxOutput int64 `json:"max_output,omitzero"`
	// Fast multiplies the price in Anthropic's fast mode.
	Fast float64 `json:"fast,omitzero"`
	// Search is the price of a thousand searches by a search model.
	Search float64 `json:"search_kcount,omitzero"`
}

// Period is a set of prices with the conditions under which it holds.
type Period struct {
	When       map[string]string `json:"when,omitzero"`
	Constraint Constraint        `json:"constraint,omitzero"`
	Prices     map[string]*Rate  `json:"prices"`
}

// Constraint is a first day, or a part of each day.
type Constraint struct {
	StartDate string `json:"start_date,omitzero"`
	StartTime string `json:"start_time,omitzero"`
	EndTime   string `json:"end_time,omitzero"`
}

// Periods is written as a list, or as the prices alone if they always hold.
type Periods []Period

// UnmarshalJSON implements [json.Unmarshaler].
func (p *Periods) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]Period)(p))
	}
	*p = make(Periods, 1)
	return json.Unmarshal(data, &(*p)[0].Prices)
}

// MarshalJSON implements [json.Marshaler].
func (p Periods) MarshalJSON() ([]byte, error) {
	if len(p) == 1 {
		return json.Marshal(p[0].Prices)
	}
	return json.Marshal([]Period(p))
}

// Rate is a price in USD. It is written as a number unless it has tiers.
type Rate struct {
	Base  float64 `json:"base"`
	Tiers []Tier  `json:"tiers"`
}

// Tier is the price for a request whose prompt has more than Start tokens.
type Tier struct {
	Start int64   `json:"start"`
	Price float64 `json:"price"`
}

type tieredRate Rate

// UnmarshalJSON implements [json.Unmarshaler].
func (r *Rate) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, &r.Base)
	}
	r.Base = -1 // A missing base must not read as free.
	return json.Unmarshal(data, (*tieredRate)(r))
}

// MarshalJSON implements [json.Marshaler].
func (r *Rate) MarshalJSON() ([]byte, error) {
	if len(r.Tiers) == 0 {
		return json.Marshal(r.Base)
	}
	return json.Marshal((*tieredRate)(r))
}

// Sellers are the providers that the table keeps. The makers of models come first.
var Sellers = []string{"openai", "anthropic", "google", "deepseek", "x-ai", "mistral", "moonshotai", "fireworks", "groq", "together", "azure", "openrouter"}

// GenAIPrices credits the source of the prices.
var GenAIPrices = Source{
	Name: "genai-prices", URL: "https://github.com/pydantic/genai-prices", Licence: "MIT",
	Copyright: "Copyright (c) Pydantic Services Inc. 2025 to present",
}

// Decode reads a table that Encode wrote, or genai-prices' own data. The latter has no date.
func Decode(data []byte) (*Table, error) {
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return nil, errors.New("it is saved as UTF-16, and must be UTF-8")
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	t := &Table{}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		if err := json.Unmarshal(data, t); err != nil {
			return nil, err
		}
		if _, err := time.Parse(time.DateOnly, t.Date); err != nil {
			return nil, errors.New("it is neither genai-prices' list of providers nor a table with a date such as 2026-12-31")
		}
		return t, nil
	}
	t.Sources = []Source{GenAIPrices}
	if err := json.Unmarshal(data, &t.Providers); err != nil {
		return nil, err
	}
	t.Providers = slices.DeleteFunc(t.Providers, func(p Provider) bool { return !slices.Contains(Sellers, p.ID) })
	for i := range t.Providers {
		p := &t.Providers[i]
		// OpenRouter's rows are also empty for models that it charges for by another unit than tokens.
		p.Models = slices.DeleteFunc(p.Models, func(m Model) bool {
			return p.ID == "openrouter" && len(m.Prices) == 1 && len(m.Prices[0].Prices) == 0 && !strings.HasSuffix(m.ID, "free")
		})
		for j := range p.Models {
			m := &p.Models[j]
			m.Variants = slices.DeleteFunc(m.Variants, func(v Period) bool { return len(v.When) != 1 || v.When["service_tier"] == "" })
			if len(m.Variants) == 0 {
				m.Variants = nil
			}
		}
	}
	return t, nil
}

// Encode writes the table with one model on each line, so that a change of prices is easy to review.
func (t *Table) Encode() ([]byte, error) {
	data, err := json.Marshal(t)
	if err != nil {
		return nil, fmt.Errorf("encoding the price table: %w", err)
	}
	return append(bytes.ReplaceAll(data, []byte(`{"id":`), []byte("\n"+`{"id":`)), '\n'), nil
}

// Provider finds a provider, or gives nil.
func (t *Table) Provider(id string) *Provider {
	for i := range t.Providers {
		if t.Providers[i].ID == id {
			return &t.Providers[i]
		}
	}
	return nil
}

// LastChange gives the latest day, up to a limit, on which one of the table's prices began. It is empty if there is none.
func (t *Table) LastChange(limit string) (day string) {
	for _, p := range t.Providers {
		for _, m := range p.Models {
			for _, period := range slices.Concat(m.Prices, m.Variants) {
				if start := period.Constraint.StartDate; start <= limit {
					day = max(day, start)
				}
			}
		}
	}
	return day
}

// Keep adds what an older table knows and t does not: extras, credits, and the rows for which keep is true.
func (t *Table) Keep(old *Table, keep func(*Model) bool) {
	for _, source := range old.Sources {
		if !slices.ContainsFunc(t.Sources, func(s Source) bool { return s.Name == source.Name }) {
			t.Sources = append(t.Sources, source)
		}
	}
	for _, was := range old.Providers {
		if t.Provider(was.ID) == nil {
			t.Providers = append(t.Providers, Provider{ID: was.ID, Fallbacks: was.Fallbacks})
		}
		p := t.Provider(was.ID)
		for _, m := range was.Models {
			switch i := slices.IndexFunc(p.Models, func(n Model) bool { return n.ID == m.ID }); {
			case i < 0 && keep(&m):
				p.Models = append(p.Models, m)
			case i >= 0 && p.Models[i].Extra == Extra{}:
				p.Models[i].Extra = m.Extra
			}
		}
	}
}
