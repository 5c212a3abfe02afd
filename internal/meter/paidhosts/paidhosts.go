// Package paidhosts says which hosts the meter opens. The hook links it too, so it holds only names.
package paidhosts

import (
	"net/netip"
	"path"
	"slices"
	"strings"
)

// The dialects of API that the meter can price.
const (
	OpenAI    = "openai"
	Anthropic = "anthropic"
	Gemini    = "gemini"
)

// Provider is a seller of model calls.
type Provider struct {
	// ID names the provider in the price table. It is empty for a host that only the config names.
	ID      string
	Dialect string
	// Regional is set if the host keeps each call within one region, which costs more.
	Regional bool
	// Shared is set if the host also serves APIs that are not models.
	Shared bool
}

// builtIn lists the providers that need no config. A pattern is a host, or a * and the end of one. The first row that
// matches wins.
var builtIn = [...]struct {
	pattern string
	Provider
}{
	{"api.openai.com", Provider{ID: "openai", Dialect: OpenAI}},
	{"mtls.api.openai.com", Provider{ID: "openai", Dialect: OpenAI}},
	{"*.api.openai.com", Provider{ID: "openai", Dialect: OpenAI, Regional: true}},
	{"api.anthropic.com", Provider{ID: "anthropic", Dialect: Anthropic}},
	{"generativelanguage.googleapis.com", Provider{ID: "google", Dialect: Gemini}},
	{"openrouter.ai", Provider{ID: "openrouter", Dialect: OpenAI}},
	{"*.openrouter.ai", Provider{ID: "openrouter", Dialect: OpenAI}},
	{"*.openai.azure.com", Provider{ID: "azure", Dialect: OpenAI}},
	{"*.cognitiveservices.azure.com", Provider{ID: "azure", Dialect: OpenAI, Shared: true}},
	{"*.services.ai.azure.com", Provider{ID: "azure", Dialect: OpenAI}},
	{"api.deepseek.com", Provider{ID: "deepseek", Dialect: OpenAI}},
	{"api.groq.com", Provider{ID: "groq", Dialect: OpenAI}},
	{"api.mistral.ai", Provider{ID: "mistral", Dialect: OpenAI}},
	{"codestral.mistral.ai", Provider{ID: "mistral", Dialect: OpenAI}},
	{"api.x.ai", Provider{ID: "x-ai", Dialect: OpenAI}},
	{"us.api.x.ai", Provider{ID: "x-ai", Dialect: OpenAI, Regional: true}},
	{"*.api.x.ai", Provider{ID: "x-ai", Dialect: OpenAI}},
	{"api.together.xyz", Provider{ID: "together", Dialect: OpenAI}},
	{"api.together.ai", Provider{ID: "together", Dialect: OpenAI}},
	{"api.fireworks.ai", Provider{ID: "fireworks", Dialect: OpenAI}},
}

// Hosts is what one config says about hosts. In each pattern a * stands for any text.
type Hosts struct {
	// Extra maps more hosts to their dialects.
	Extra map[string]string `json:"extra,omitzero"`
	// Pass lists the hosts that are never opened.
	Pass []string `json:"pass,omitzero"`
	// Ruled lists the hosts that http rules name.
	Ruled []string `json:"ruled,omitzero"`
}

// Name gives the one spelling of a host's name.
func Name(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func matches(pattern, host string) bool {
	if !strings.HasSuffix(host, pattern[strings.LastIndexByte(pattern, '*')+1:]) {
		return false // This is asked of every pattern for each request, and nearly all fail here.
	}
	ok, _ := path.Match(pattern, host)
	return ok && Domain(pattern) != ""
}

func anyMatches(patterns []string, host string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, host) })
}

// Provider finds the provider behind a host. The config's longest pattern wins, and then the built-in ones.
func (h Hosts) Provider(host string) (p Provider, found bool) {
	if anyMatches(h.Pass, host) {
		return p, false
	}
	for _, known := range &builtIn {
		if host == known.pattern || known.pattern[0] == '*' && strings.HasSuffix(host, known.pattern[1:]) {
			p, found = known.Provider, true
			break
		}
	}
	longest := ""
	for pattern, dialect := range h.Extra {
		if matches(pattern, host) &&
			(len(pattern) > len(longest) || len(pattern) == len(longest) && pattern < longest) {
			p.Dialect, found, longest = dialect, true, pattern
		}
	}
	return p, found
}

// HasRules reports whether http rules apply to the requests for a host.
func (h Hosts) HasRules(host string) bool {
	return anyMatches(h.Ruled, host) && !anyMatches(h.Pass, host)
}

// Opens reports whether the meter reads the requests for a host.
func (h Hosts) Opens(host string) bool {
	_, found := h.Provider(host)
	return found || h.HasRules(host)
}

// Domains gives, in order, the domains and addresses that hold every host that is opened.
func (h Hosts) Domains() (domains []string) {
	patterns := slices.Clone(h.Ruled)
	for _, known := range &builtIn {
		patterns = append(patterns, known.pattern)
	}
	for pattern := range h.Extra {
		patterns = append(patterns, pattern)
	}
	for _, pattern := range patterns {
		domain := Domain(pattern)
		if domain != "" && !anyMatches(h.Pass, pattern) {
			domains = append(domains, domain)
		}
	}
	slices.Sort(domains)
	return slices.Compact(domains)
}

// Domain gives the domain or address that holds all that a pattern matches. It is empty if the pattern is not a host's
// name, or if it is as wide as a top-level domain. Such a pattern matches nothing.
func Domain(pattern string) string {
	addr, err := netip.ParseAddr(pattern)
	if err == nil {
		return addr.String()
	}
	domain := pattern
	star := strings.LastIndexByte(pattern, '*')
	if star >= 0 {
		_, domain, _ = strings.Cut(pattern[star:], ".")
		if !strings.Contains(domain, ".") {
			return ""
		}
	}
	if strings.Trim(pattern, "abcdefghijklmnopqrstuvwxyz0123456789-_.*") != "" ||
		slices.Contains(strings.Split(domain, "."), "") {
		return ""
	}
	return domain
}
