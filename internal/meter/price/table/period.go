package table

import (
	"encoding/json"
	"slices"
)

// Period is a set of prices with the conditions under which it holds.
type Period struct {
	When       map[string]any `json:"when,omitzero"`
	Constraint Constraint     `json:"constraint,omitzero"`
	// Prices holds nil for a rate that was written as null.
	Prices map[string]*Rate `json:"prices"`
}

// Tier gives the service tier that the period is for, if that is its only condition.
func (p Period) Tier() (tier string) {
	if len(p.When) == 1 {
		tier, _ = p.When["service_tier"].(string)
	}
	return tier
}

// Constraint is a first day, or a part of each day.
type Constraint struct {
	StartDate string `json:"start_date,omitzero"`
	StartTime string `json:"start_time,omitzero"`
	EndTime   string `json:"end_time,omitzero"`
}

// Periods gives a row's standard prices, and its prices at other service tiers.
func (m *Model) Periods() (standard, tiers []Period, err error) {
	switch {
	case len(m.Prices) == 0:
	case m.Prices[0] == '[':
		err = json.Unmarshal(m.Prices, &standard)
	default: // Prices that always hold are written alone.
		standard = make([]Period, 1)
		err = json.Unmarshal(m.Prices, &standard[0].Prices)
	}
	if err == nil && len(m.Variants) > 0 {
		err = json.Unmarshal(m.Variants, &tiers)
	}
	return standard, slices.DeleteFunc(tiers, func(p Period) bool { return p.Tier() == "" || len(p.Prices) == 0 }), err
}

// Tidy drops the prices that [Model.Periods] does not give, such as those for batches, so that they are not stored.
func (m *Model) Tidy() {
	_, tiers, err := m.Periods()
	if err == nil {
		m.Variants = nil
		if len(tiers) > 0 {
			m.Variants, _ = json.Marshal(tiers) // They were just read from JSON.
		}
	}
}

// Rate is a price in USD. It is written as a number unless it has tiers. A price that is left out reads as -1.
type Rate struct {
	Base  float64 `json:"base"`
	Tiers []Tier  `json:"tiers"`
}

// Tier is the price for a request whose prompt has more than Start tokens.
type Tier struct {
	Start int64   `json:"start"`
	Price float64 `json:"price"`
}

type (
	plainRate Rate
	plainTier Tier
)

// UnmarshalJSON implements [json.Unmarshaler].
func (r *Rate) UnmarshalJSON(data []byte) error {
	r.Base = -1
	if data[0] != '{' {
		return json.Unmarshal(data, &r.Base)
	}
	return json.Unmarshal(data, (*plainRate)(r))
}

// UnmarshalJSON implements [json.Unmarshaler].
func (t *Tier) UnmarshalJSON(data []byte) error {
	t.Price = -1
	return json.Unmarshal(data, (*plainTier)(t))
}

// MarshalJSON implements [json.Marshaler].
func (r *Rate) MarshalJSON() ([]byte, error) {
	if len(r.Tiers) == 0 {
		return json.Marshal(r.Base)
	}
	return json.Marshal((*plainRate)(r))
}
