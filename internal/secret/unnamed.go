package secret

import (
	"regexp"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
)

const (
	// paymentWords are in the names of the values that a person must see to approve a call.
	paymentWords = "to from recipient receiver payee beneficiary destination dest address addr wallet account iban " +
		"customer merchant vendor contract mint asset pubkey public amount price payment charge invoice order " +
		"id sid hash tx digest idempotency model region profile project"
	// secretWords end a variable's name when it holds a secret. In the name of a field they often mean something else.
	secretWords = "key pk sk pin pat auth seed phrase"
)

// unnamed masks the secrets that no name gives away. Where secrets are usually passed, it turns the question round:
// a value is masked unless its name or its form shows what it is. Those places are a variable, an option of one letter,
// and any value that looks random.
type unnamed struct {
	variable, option, long *regexp.Regexp
	// plain matches what a person can read at a glance, and address the forms in which a recipient is written.
	plain, address, random *regexp.Regexp
}

func newUnnamed() unnamed {
	const value = `('[^'\n]+|"[^"\\$\n]+|[^\s"'\\$&;|<>()` + "`" + `]+)`
	const part = `(?:\d*[A-Za-z][a-z]*|[A-Z]+|\d+|[a-z\d]{1,4})`
	return unnamed{
		variable: regexp.MustCompile(`(?:^|[\s;&|("':])([A-Z][A-Z\d_]*)(?:=| = )` + value),
		// These letters stand for password, auth or key in many programs.
		option: regexp.MustCompile(`\s-([pPawk][ =]?)` + value),
		long:   regexp.MustCompile(`[\w+/-]{20,}={0,2}`),
		// It is words and numbers, a path, a URL, a sentence, or an email address.
		plain: regexp.MustCompile(`^-*` + part + `(?:[-_.,:/=]+` + part +
			`)*$|^[./~]|^[A-Z]:\\|://|\s|^[\w.+-]+@[\w-]+\.[a-z.]+$`),
		// It is an EVM, Bech32, Base58 or Stellar address, an IBAN, or an id such as acct_1Nv0FGQ9RKHgCVdK.
		address: regexp.MustCompile(
			`^(?:0x[[:xdigit:]]{40}|(?:bc|tb|ltc|addr|cosmos)1[a-z\d]+|[1-9A-HJ-NP-Za-km-z]{32,44}|` +
				`G[A-Z2-7]{55}|[A-Z]{2}\d\d[A-Z\d]{11,30}|[a-z]{2,8}_[[:alnum:]]{1,28})$`),
		random: regexp.MustCompile(`[[:alnum:]+]{20,}`),
	}
}

// mask gives the value of a field, or free text if the name is empty, without such secrets.
func (u unnamed) mask(name, s string) string {
	if name != strings.ToLower(name) && name == strings.ToUpper(name) && u.hidesVariable(name, s) {
		return masked
	}
	s = maskValues(s, u.variable, u.hidesVariable)
	s = maskValues(s, u.option, u.hidesOption)
	var out strings.Builder
	done := 0
	for _, at := range u.long.FindAllStringIndex(s, -1) {
		if u.hidesRandom(name+"=", s[:at[0]], s[at[0]:at[1]]) {
			out.WriteString(s[done:at[0]] + masked)
			done = at[1]
		}
	}
	return out.String() + s[done:]
}

// maskValues masks each value that hides chooses. The pattern's groups are a name, and its value with any opening
// quote.
func maskValues(s string, pattern *regexp.Regexp, hides func(name, value string) bool) string {
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(s, -1) {
		name, value, end := s[at[2]:at[3]], strings.TrimLeft(s[at[4]:at[5]], `"'`), at[5]
		if value != "" && !strings.HasSuffix(value, masked) && hides(name, value) {
			out.WriteString(s[done:end-len(value)] + masked)
			done = end
		}
	}
	return out.String() + s[done:]
}

func describesPayment(name string) bool {
	return slices.ContainsFunc(text.Words(name), func(word string) bool {
		return text.Among(strings.TrimSuffix(word, "s"), paymentWords) || text.Among(word, paymentWords)
	})
}

func endsInSecretWord(name string) bool {
	words := text.Words(name)
	return len(words) > 0 && text.Among(words[len(words)-1], secretWords) &&
		!slices.Contains(words, "public") && !slices.Contains(words, "idempotency")
}

func (u unnamed) readable(value string) bool {
	bareHex := strings.Trim(value, "0123456789abcdef") == "" // A key of this form may also be valid Base58.
	return u.plain.MatchString(value) || u.address.MatchString(value) && !bareHex
}

func (u unnamed) hidesVariable(name, value string) bool {
	return !strings.HasSuffix(value, masked) &&
		(endsInSecretWord(name) || !describesPayment(name) && !u.readable(value))
}

// hidesOption takes the option's letter along with what separates it from its value.
func (u unnamed) hidesOption(option, value string) bool {
	if option != "p" {
		return !u.readable(value)
	}
	// What is joined to -p is a password, however plain, unless it is more letters (-pr) or a long option (-price).
	name, _, _ := strings.Cut(option+value, "=")
	return len(name) > 3 && !text.Among(name, paymentWords)
}

// hidesRandom judges a long word by the name before it, which is the field's if the word starts the field's value.
// A word without a name is often a recipient, so it is masked only if it is as long as a private key.
func (u unnamed) hidesRandom(field, before, word string) bool {
	const privateKeyLength = 64
	run := u.random.FindString(word)
	// A contract's arguments are padded with zeros, and hold a payment's amount and recipient.
	if !strings.ContainsAny(run, "0123456789") || strings.Contains(run, "00000000") {
		return false
	}
	if before == "" {
		before = field
	}
	before = before[max(0, len(before)-80):]
	head := strings.TrimRight(before, " \t=:\"'\\[")
	name := head[strings.LastIndexAny(head, " \t\n\"'?&{,;(")+1:]
	named := name != "" && (name[0] == '-' || strings.ContainsAny(before[len(head):], "=:"))
	if named && endsInSecretWord(name) {
		return true
	}
	return !describesPayment(name) && !u.readable(word) && (named || len(run) >= privateKeyLength)
}
