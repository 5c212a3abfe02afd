package text

import (
	"strings"
	"unicode"
)

// Words splits a name in snake_case, kebab-case or camelCase into its words, in lower case.
func Words(name string) (words []string) {
	for field := range strings.FieldsFuncSeq(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}) {
		runes, start := []rune(field), 0
		for i := 1; i < len(runes); i++ {
			// A run of capitals is one word, but its last capital starts the next: "sendUSDCPayment" is send, usdc,
			// payment.
			if unicode.IsUpper(runes[i]) &&
				(!unicode.IsUpper(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
				words, start = append(words, strings.ToLower(string(runes[start:i]))), i
			}
		}
		words = append(words, strings.ToLower(string(runes[start:])))
	}
	return words
}

// IsQuantity reports whether s is a number above zero as people write one: 5, 1e3, $1,200.50 or 0.1 ETH.
func IsQuantity(s string) bool {
	if len(s) > 64 {
		return false
	}
	s = strings.TrimSpace(strings.TrimRightFunc(strings.TrimLeft(s, "$€£¥ "), unicode.IsLetter))
	return strings.ContainsAny(s, "123456789") && strings.Trim(s, "0123456789.,eE+") == "" && s[0] != 'e' && s[0] != 'E'
}

// Among reports whether word is in a list separated by spaces.
func Among(word, list string) bool {
	if word == "" || strings.Contains(word, " ") {
		return false
	}
	for start := 0; start < len(list); start++ {
		i := strings.Index(list[start:], word)
		if i < 0 {
			break
		}
		start += i
		end := start + len(word)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
	}
	return false
}
