package provider

import (
	"cmp"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// These are in tokens.
const (
	// widestWindow stands in for a context window that is not known.
	widestWindow = 1 << 21
	// framing is what a maker's own API adds around a prompt, and template what other hosts add, often a system prompt.
	framing, template = 16, 1024
	// toolPreamble is the provider's instructions on the use of tools, and builtInTool its definition of one of its own.
	toolPreamble, builtInTool = 1024, 8192
	// searchResult is the allowance for what one search or one run of code returns. No provider publishes a limit.
	searchResult = 16_384
)

var errToolFee = unpriced("the fee for one of its tools is not known")

// defaultCalls is the allowance for the calls of a server tool, where the request sets no limit.
const defaultCalls = 10

// loop bounds the tools that the provider runs itself. After each call the model reads the whole conversation again.
type loop struct {
	calls int64
	// result is the most tokens that one call adds.
	result                    int64
	webSearches, fileSearches int64
}

func (l *loop) add(calls, result int64) {
	l.calls, l.result = min(l.calls+calls, maxCount), max(l.result, result)
}

// input gives the tokens that are read in all rounds together.
func (l *loop) input(first, window int64) int64 {
	if l.calls == 0 {
		return first
	}
	growing := min(l.calls, max(window-first, 0)/max(l.result, 1)) // the rounds that fit in the window
	grown := times(l.result, growing*(growing+1)/2)
	return times(first, growing+1) + grown + times(max(window, first), l.calls-growing)
}

// settle sets the quote's worst case, once the request has been read.
func (r *request) settle() (err error) {
	if r.Worst, err = r.worst(r.Model, r.model); err != nil {
		return err
	}
	for _, name := range r.instead {
		other, err := r.worstOf(name)
		if err != nil {
			return err
		}
		r.Worst = max(r.Worst, other)
	}
	return nil
}

func (r *request) worstOf(name string) (price.Cost, error) {
	m, err := r.find(name)
	if err != nil {
		return 0, err
	}
	return r.worst(name, m)
}

func (r *request) worst(name string, m *price.Model) (price.Cost, error) {
	if r.fault != nil {
		return 0, r.fault
	}
	s, err := r.dearest(m)
	if err != nil {
		return 0, err
	}
	r.unlimited, r.surcharged = r.limit == 0 && !r.endpoint.embeds, r.surcharged || s != r.asked
	limit := price.Usage{price.Input: r.input(m), price.WebSearches: r.loop.webSearches, price.FileSearches: r.loop.fileSearches}
	r.addOwnSearch(m, &limit)
	for _, fee := range [...]price.Unit{price.WebSearches, price.FileSearches} {
		if limit[fee] > 0 && !m.Charges(fee, r.at) {
			return 0, errToolFee
		}
	}
	if !r.endpoint.embeds {
		output := r.output(m)
		if output == 0 && m.Charges(price.Output, r.at) {
			return 0, noCeiling(name, m)
		}
		limit[price.Output] = times(output, r.answers)
	}
	kinds := r.kinds
	if !strings.Contains(m.ID, "claude") {
		kinds |= price.Writes // Only Claude writes to its cache on request alone.
	}
	return m.Worst(&limit, kinds, s.mode(), r.at), nil
}

func (r *request) input(m *price.Model) int64 {
	window := cmp.Or(m.Window, widestWindow)
	if strings.Contains(strings.Join(r.header["Anthropic-Beta"], ","), "context-1m") {
		window = max(window, 1_000_000)
	}
	added := int64(template)
	switch r.provider {
	case "", "openai", "azure", "anthropic", "google":
		added = framing
	}
	input := r.text + times(added, r.prompts)
	if r.hidden {
		input = max(input, times(window, r.prompts))
	}
	if m.Window > 0 {
		input = min(input, times(window, r.prompts))
	}
	// Images come on top, because some models bill more tokens for them than they take of the window.
	return r.loop.input(input+times(r.images, imageTokens(m.ID)), window)
}

// output gives the most tokens of one answer, or zero if nothing bounds them.
func (r *request) output(m *price.Model) int64 {
	if r.limit == 0 || r.provider == "x-ai" && reasonsPastLimit(m.ID) {
		return cmp.Or(m.Ceiling, m.Window)
	}
	if m.Window > 0 {
		// The ceiling does not lower a limit, because a beta may have raised it.
		return min(r.limit, max(m.Window, m.Ceiling))
	}
	return r.limit
}

// reasonsPastLimit reports whether a model of xAI's reasons. xAI's limits do not apply to reasoning.
func reasonsPastLimit(model string) bool {
	return !strings.Contains(model, "non-reasoning") && (!startsWithAny(model, "grok-2", "grok-3") || strings.Contains(model, "mini"))
}

func noCeiling(name string, m *price.Model) error {
	const problem = "nothing limits the output of the model %s. Set a limit such as max_tokens in the request, or add "
	if m.Own {
		return unknown(problem+"max_output, its longest answer, under [prices.%[1]s] in %s", text.TOML(name), config.FileName)
	}
	return fault.Hint(unknown(problem+"the lines below to %s", text.TOML(name), config.FileName), "%s", price.Lines(name))
}
