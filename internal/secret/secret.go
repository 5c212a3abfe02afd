// Package secret masks secrets in text that will be stored or shown.
package secret

import (
	"regexp"
	"strings"
)

// masked is one plain word to a shell, so a masked line still replays as it ran.
const masked = "MASKED"

// secretName ends the name of a field, flag, header or variable that holds a secret.
const secretName = `(?:password|passwd|passphrase|(?:\b|_)(?:pass|pwd|pw)|secret|token|credentials?|mnemonic|cookie|` +
	`authorization|cvc|cvv|card[_-]?number|(?:api|access|secret|private|priv|signing)[_-]?key)`

// Masker hides secrets by their name, by their form, or by where they stand.
type Masker struct {
	name, notSecret, card *regexp.Regexp
	// Each pattern's first group is kept, and the rest of its match is masked.
	patterns []*regexp.Regexp
	unnamed  unnamed
}

// NewMasker compiles the patterns, which is too slow to do for every tool call.
func NewMasker() *Masker {
	const value = `[^\s"'\\$&;|<>(){}\[\],` + "`" + `]+`
	const assigned = `(?:` + secretName + `\\?["']?[ \t]*[:=][ \t]*|--[\w-]*` + secretName + `[ \t]+)`
	m := &Masker{
		name: regexp.MustCompile(`(?i)` + secretName + `$`),
		// Payment tools say "token" for a currency too: a symbol, or a contract's address.
		notSecret: regexp.MustCompile(`(?i:token)\W+(?:[A-Z]{2,5}|0x[[:xdigit:]]{40})$`),
		card:      regexp.MustCompile(`\b[3-6]\d{3}(?:[ -]?\d){11,12}\b`),
		unnamed:   newUnnamed(),
	}
	for _, pattern := range []string{
		`(-----BEGIN [A-Z ]*PRIVATE KEY-----\s*)[\w+/=\s]+`,
		// The prefix stays: it tells a test key from a live one.
		`\b([sr]k_(?:live|test)_|whsec_|sk-|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|npm_|hf_|r8_|AKIA|ASIA|AIza)[\w-]{12,}`,
		`\b(eyJ)[\w-]{8,}\.[\w-]{8,}\.[\w-]+`,
		`(?i)(\bbearer |\bauthorization\W+(?:basic|token) )[\w.~+/=-]{6,}`,
		`(://[^\s/:@]+:)[^\s/@$]+(@)`,
		`(://[^\s/]+/v\d/)[\w-]{32,}`, // Providers of blockchain nodes put the key here.
		`((?:\s-u ?|--user[ =])["']?[^\s:"']+:)` + value,
		`(?i)(` + assigned + `\\?")[^"\\$\n]+`,
		`(?i)(` + assigned + `')[^'\n]+`,
		`(?i)(` + assigned + `)` + value,
	} {
		m.patterns = append(m.patterns, regexp.MustCompile(pattern))
	}
	return m
}

// Text gives free text without its secrets.
func (m *Masker) Text(s string) string { return m.Field("", s, false) }

// Field gives a field's value without its secrets. A nil Masker hides nothing.
func (m *Masker) Field(name, s string, number bool) string {
	if m == nil || s == "" {
		return s
	}
	if m.name.MatchString(name) && !m.notSecret.MatchString(name+"="+s) {
		if number && strings.HasSuffix(strings.ToLower(name), "token") {
			return s // a count or a price
		}
		return masked
	}
	if number {
		return s
	}
	for _, p := range m.patterns {
		s = p.ReplaceAllStringFunc(s, func(match string) string {
			if m.notSecret.MatchString(match) || strings.HasSuffix(match, masked) {
				return match
			}
			return p.ReplaceAllString(match, "${1}"+masked+"${2}")
		})
	}
	return m.card.ReplaceAllStringFunc(m.unnamed.mask(name, s), func(digits string) string {
		if passesLuhn(digits) && !strings.HasSuffix(digits, "00000") { // A round number is an amount in small units.
			return masked
		}
		return digits
	})
}

func passesLuhn(s string) bool {
	sum, doubled := 0, false
	for i := len(s) - 1; i >= 0; i-- {
		d := int(s[i]) - '0'
		if d >= 0 {
			if doubled {
				d = d*2%10 + d/5
			}
			sum, doubled = sum+d, !doubled
		}
	}
	return sum%10 == 0
}
