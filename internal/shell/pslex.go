package shell

import (
	"cmp"
	"strings"
	"unicode"
)

// This file splits PowerShell into statements and words. It is not a parser of the language: it knows quoting, comments
// and brackets, which is enough to tell a command from text that only mentions one.

// A psWord is one word of PowerShell, or one pair of brackets with what is in them.
type psWord struct {
	parts  []psPart
	bare   bool // it starts with neither a quote, a variable nor a bracket
	splat  bool // it passes a variable's content as arguments, as in @options
	listed bool // a comma joins it to the word before
}

// A psPart is literal text, the name of a variable, or the statements between brackets that start with open.
type psPart struct {
	text, variable, open string
	quoted               bool
	inner                []psStatement
}

// A psStatement is one element of a pipeline.
type psStatement struct {
	target    []psWord // what stands before "="
	words     []psWord
	redirects []psWord // the files that it writes
	piped     bool     // its input is the output of the statement before
}

// literal gives the text of a word that is not computed, and "" for any other word.
func (w psWord) literal() string {
	if len(w.parts) == 1 {
		return w.parts[0].text
	}
	var b strings.Builder
	for _, part := range w.parts {
		if part.variable != "" || part.open != "" {
			return ""
		}
		b.WriteString(part.text)
	}
	return b.String()
}

// isExpression reports whether a statement that starts with the word gives a value, and does not name a command.
func (w psWord) isExpression() bool {
	first := w.parts[0].text
	return !w.bare || strings.IndexAny(first, "[-+!") == 0 ||
		first != "" && strings.Trim(first, "0123456789.") == "" && first != "."
}

type psLexer struct {
	rest   string
	depth  int
	broken bool // a quote or a bracket is not closed, or the nesting is too deep
}

// newPSLexer replaces the other characters that PowerShell takes for quotes, spaces and line ends.
func newPSLexer(text string) *psLexer {
	return &psLexer{rest: strings.Map(func(r rune) rune {
		switch {
		case r >= '‘' && r <= '‛':
			return '\''
		case r >= '“' && r <= '„':
			return '"'
		case r == '\r' || r == '\n':
			return '\n'
		case unicode.IsSpace(r):
			return ' '
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))}
}

func (l *psLexer) take(prefix string) (ok bool) {
	l.rest, ok = strings.CutPrefix(l.rest, prefix)
	return ok
}

// until takes the text before end, and end itself.
func (l *psLexer) until(end string) string {
	text, rest, found := strings.Cut(l.rest, end)
	l.rest, l.broken = rest, l.broken || !found
	return text
}

// statements reads up to the bracket that closes open, or to the end if open is empty. It hands over each statement.
func (l *psLexer) statements(open string, each func(psStatement)) {
	var st psStatement
	listed, redirected := false, false
	end := func(piped bool) {
		if len(st.words)+len(st.target)+len(st.redirects) > 0 {
			each(st)
			st = psStatement{}
		}
		st.piped, listed, redirected = st.piped || piped, false, false
	}
	for l.rest != "" {
		// On the left of an assignment, and in any other expression, "=" and "#" end a word.
		expression := len(st.words) > 0 && st.words[0].isExpression() || open == "@{" && st.target == nil
		switch c := l.rest[0]; {
		case l.take(" "), l.take("`\n"):
		case l.take("<#"):
			l.until("#>")
		case c == '#':
			l.rest = l.rest[len(l.rest)-len(strings.TrimLeftFunc(l.rest, func(r rune) bool { return r != '\n' })):]
		case (listed || len(st.words) == 0) && l.take("\n"):
		case l.take("\n"), l.take(";"), l.take("&&"), l.take("||"), len(st.words) > 0 && l.take("&"):
			end(false)
		case l.take("|"):
			end(true)
		case l.take(")"), l.take("}"):
			end(false)
			if open != "" && (c == ')') == strings.HasSuffix(open, "(") {
				return
			}
			l.broken = true
		case l.take(","):
			listed = true
		case expression && (l.take("=") || len(st.words) == 1 && l.take("in ")):
			st.target, st.words = append(st.target, st.words...), nil
		case c == '>' || strings.HasPrefix(l.rest[1:], ">") && strings.ContainsAny(l.rest[:1], "123456*"):
			l.rest = strings.TrimLeft(l.rest[1:], ">")
			redirected = !l.take("&1") && !l.take("&2")
		case l.take("&"):
			st.words = append(st.words, psWord{parts: []psPart{{text: "&"}}, bare: true})
		case redirected:
			st.redirects, redirected = append(st.redirects, l.word(false)), false
		default:
			w := l.word(expression || len(st.words) == 0 && strings.ContainsAny(l.rest[:1], `$['"-+!0123456789`))
			w.listed, listed = listed, false
			st.words = append(st.words, w)
		}
	}
	end(false)
	l.broken = l.broken || open != ""
}

func (l *psLexer) group(open string) psPart {
	part := psPart{open: open}
	l.depth++
	if l.depth > maxDepth/2 {
		l.rest = ""
	}
	l.statements(open, func(st psStatement) { part.inner = append(part.inner, st) })
	l.depth--
	return part
}

// word reads at least one byte.
func (l *psLexer) word(expression bool) (w psWord) {
	for _, open := range [...]string{"(", "{", "@(", "@{", "$("} {
		if l.take(open) {
			w.parts = append(w.parts, l.group(open))
			break
		}
	}
	switch {
	case w.parts != nil:
	case l.hereString(&w), l.quoted(&w):
	case len(l.rest) > 1 && l.rest[0] == '@' && isNameRune(rune(l.rest[1])):
		l.rest, w.splat = l.rest[1:], true
		w.parts = append(w.parts, l.variable())
	default:
		w.bare = l.rest[0] != '$'
	}
	// A string or a bracket that starts a word also ends it, unless a member or an index follows.
	if w.parts != nil {
		if w.parts[0].open == "{" || strings.IndexAny(l.rest[:min(len(l.rest), 1)], ".[:") != 0 {
			return w
		}
		w.parts = append(w.parts, psPart{variable: "?"})
	}
	stops := " \n;|&,(){}"
	if expression {
		stops += "=#>"
	}
	for l.rest != "" && (w.parts == nil || !strings.Contains(stops, l.rest[:1])) {
		if !l.quoted(&w) && !l.expansion(&w, false) {
			n := 1 + strings.IndexAny(l.rest[1:], " \n;|&,(){}=#>'\"`$")
			n = cmp.Or(n, len(l.rest))
			w.parts, l.rest = append(w.parts, psPart{text: l.rest[:n]}), l.rest[n:]
		}
	}
	return w
}

// expansion reads an escaped character, a variable or a subexpression, if one comes next.
func (l *psLexer) expansion(w *psWord, quoted bool) bool {
	var part psPart
	switch {
	case len(l.rest) < 2:
		return false
	case l.take("`u{"):
		l.until("}")
		part.variable = "?"
	case l.take("`"):
		part.text, l.rest = l.rest[:1], l.rest[1:]
		i := strings.Index("0abefnrtv", part.text)
		if i >= 0 {
			part.text = "\x00\a\b\x1b\f\n\r\t\v"[i : i+1]
		}
	case l.take("$("):
		part = l.group("$(")
	case l.take("${"):
		part.variable = cmp.Or(l.until("}"), "?")
	case l.rest[0] == '$' && (isNameRune(rune(l.rest[1])) || strings.ContainsAny(l.rest[1:2], "?$^")):
		l.rest = l.rest[1:]
		part = l.variable()
	default:
		return false
	}
	part.quoted = quoted
	w.parts = append(w.parts, part)
	return true
}

func (l *psLexer) variable() psPart {
	rest := strings.TrimLeftFunc(l.rest[1:], func(r rune) bool { return isNameRune(r) || r == ':' })
	name := l.rest[:len(l.rest)-len(rest)]
	l.rest = rest
	return psPart{variable: name}
}

// quoted reads a string, if one comes next. Inside it, a quote is written twice.
func (l *psLexer) quoted(w *psWord) bool {
	switch {
	case l.take("'"):
		w.parts = append(w.parts, psPart{text: l.until("'"), quoted: true})
		for l.take("'") {
			w.parts = append(w.parts, psPart{text: "'" + l.until("'"), quoted: true})
		}
	case l.take(`"`):
		for l.expandable(w, `"`); l.take(`"`); l.expandable(w, `"`) {
			w.parts = append(w.parts, psPart{text: `"`, quoted: true})
		}
	default:
		return false
	}
	return true
}

func (l *psLexer) hereString(w *psWord) bool {
	if !strings.HasPrefix(l.rest, "@'") && !strings.HasPrefix(l.rest, `@"`) ||
		!strings.HasPrefix(strings.TrimLeft(l.rest[2:], " "), "\n") {
		return false
	}
	quote := l.rest[1]
	l.rest = strings.TrimLeft(l.rest[2:], " ")
	if quote == '"' {
		l.expandable(w, "\n\"@")
	} else {
		w.parts = append(w.parts, psPart{text: strings.TrimPrefix(l.until("\n'@"), "\n"), quoted: true})
	}
	return true
}

// expandable reads text in which variables and subexpressions count, up to end.
func (l *psLexer) expandable(w *psWord, end string) {
	w.parts = append(w.parts, psPart{quoted: true})
	for stops := "`$" + end[:1]; !l.take(end); {
		if l.rest == "" {
			l.broken = true
			return
		}
		if !l.expansion(w, true) {
			n := cmp.Or(1+strings.IndexAny(l.rest[1:], stops), len(l.rest))
			w.parts, l.rest = append(w.parts, psPart{text: l.rest[:n], quoted: true}), l.rest[n:]
		}
	}
}
