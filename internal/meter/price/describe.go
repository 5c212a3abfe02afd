package price

import (
	"fmt"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/price/table"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Row is what one provider charges for a model now.
type Row struct {
	Model string `json:"model"`
	// Provider is "config" for one of the owner's prices, which holds at every provider.
	Provider string `json:"provider"`
	Rates    []Rate `json:"rates"`
	// MaxOutput and ContextWindow are in tokens.
	MaxOutput     int64 `json:"max_output,omitzero"`
	ContextWindow int64 `json:"context_window,omitzero"`
	// Date is the table's.
	Date string `json:"date,omitzero"`
}

// Rate is the price in USD of Per of a unit.
type Rate struct {
	Unit string `json:"unit"`
	USD  string `json:"usd"`
	Per  uint64 `json:"per"`
	// Above is the length of prompt, in tokens, past which this rate holds.
	Above int64 `json:"above,omitzero"`
	// Tier is the service tier, if it is not the standard one.
	Tier string `json:"tier,omitzero"`
}

// shown gives the units in the order and the words in which people read them.
var shown = []struct {
	unit Unit
	name string
}{
	{Input, "input"}, {Output, "output"}, {CacheRead, "cached_input"}, {CacheWrite, "cache_write"}, {CacheWrite1h, "cache_write_1h"},
	{InputAudio, "audio_input"}, {InputImage, "image_input"}, {InputVideo, "video_input"},
	{CacheAudioRead, "cached_audio_input"}, {CacheImageRead, "cached_image_input"},
	{OutputAudio, "audio_output"}, {OutputImage, "image_output"}, {OutputVideo, "video_output"}, {OutputReasoning, "reasoning"},
	{WebSearches, "web_searches"}, {FileSearches, "file_searches"}, {ModelSearches, "model_searches"}, {AudioSeconds, "audio_seconds"},
	{Characters, "characters"}, {Images, "images"}, {requests, "requests"},
}

// Describe gives the owner's price for a model, or else its price at each provider that lists it.
func (b *Book) Describe(model string) (rows []Row, err error) {
	if err := b.Err(); err != nil {
		return nil, err
	}
	for _, seller := range table.Sellers {
		m := b.Find(seller, model)
		switch {
		case m != nil && m.Own:
			return []Row{m.row("config", "")}, nil
		case m != nil && m.provider == seller:
			rows = append(rows, m.row(seller, b.date()))
		}
	}
	if len(rows) == 0 {
		model = text.Clip(model, MaxName)
		return nil, fault.Hint(fmt.Errorf("no price is known for the model %s. To give it one, add to %s:\n%s", text.TOML(model), config.FileName, Lines(model)),
			"if the name is right and the model is new, 'vaduno-hook meter update' may find its price")
	}
	return rows, nil
}

func (b *Book) date() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.table == nil {
		return ""
	}
	return b.table.Date
}

func (m *Model) row(provider, date string) Row {
	row := Row{Model: m.ID, Provider: provider, Rates: []Rate{}, MaxOutput: m.Ceiling, ContextWindow: m.Window, Date: date}
	now := time.Now()
	standard := m.rates("", now)
	for _, tier := range []string{"", "flex", "priority"} {
		rates := m.rates(tier, now)
		for _, s := range shown {
			r := rates[s.unit]
			if r == nil || tier != "" && r == standard[s.unit] {
				continue
			}
			for _, step := range append([]step{{price: r.base}}, r.steps...) {
				row.Rates = append(row.Rates, Rate{s.name, step.price.Amount().String(), units[s.unit].per, step.start, tier})
			}
		}
	}
	return row
}

// String gives the row as lines for a terminal, without a final newline.
func (r Row) String() string {
	var b strings.Builder
	if b.WriteString(text.Safe(r.Model)); r.Date == "" {
		fmt.Fprintf(&b, ", from %s", config.FileName)
	} else {
		fmt.Fprintf(&b, " at %s, from the table of %s", r.Provider, r.Date)
	}
	if len(r.Rates) == 0 {
		b.WriteString("\n  free")
	}
	for _, rate := range r.Rates {
		per := fmt.Sprint(rate.Per)
		if rate.Per == million {
			per = "a million"
		}
		fmt.Fprintf(&b, "\n  %-18s %8s USD for %s", rate.Unit, rate.USD, per)
		if rate.Tier != "" {
			fmt.Fprintf(&b, ", at the %s tier", rate.Tier)
		}
		if rate.Above > 0 {
			fmt.Fprintf(&b, ", if the prompt has over %d tokens", rate.Above)
		}
	}
	if r.MaxOutput > 0 {
		fmt.Fprintf(&b, "\n  %-18s %8d tokens", "max_output", r.MaxOutput)
	}
	if r.ContextWindow > 0 {
		fmt.Fprintf(&b, "\n  %-18s %8d tokens", "context_window", r.ContextWindow)
	}
	return b.String()
}
