package shell

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// maxBraces bounds the braces in a word, and the words that they expand to. Past it, the word counts as computed.
const maxBraces = 64

type quoting int

const (
	unquoted quoting = iota
	doubleQuoted
	inHeredoc
)

// A builder gathers the parts of one word.
type builder struct {
	text, guess  strings.Builder // guess starts at the first hole
	splits, glob bool
	bracket      bool // an unquoted [ is open
}

func (b *builder) literal(text string) {
	b.text.WriteString(text)
	if b.guess.Len() > 0 {
		b.guess.WriteString(text)
	}
}

func (b *builder) hole(guess string, splits bool) {
	if b.guess.Len() == 0 {
		b.guess.WriteString(b.text.String())
	}
	b.text.WriteString(Hole)
	b.guess.WriteString(cmp.Or(guess, Hole))
	b.splits = b.splits || splits
}

func (a *analyzer) finish(b *builder, s scope) Word {
	w := Word{Text: b.text.String(), Splits: b.splits, Glob: b.glob}
	if w.Computed() {
		w.Hint = cmp.Or(b.guess.String(), w.Text)
		if s.holes != "" && strings.Contains(w.Hint, Hole) && a.addWork(len(s.holes)) {
			w.Hint += "\n" + s.holes
		}
	}
	a.addWork(wordWork + len(w.Text))
	return w
}

// words expands the words of a command, and analyses the commands substituted in them.
func (a *analyzer) words(list []*syntax.Word, s scope) []Word {
	out := make([]Word, 0, len(list))
	for _, w := range list {
		if s.bound && isAllParams(w) && a.addWork(wordWork*len(s.params)) {
			out = append(out, s.params...)
			continue
		}
		lit, ok := w.Parts[0].(*syntax.Lit)
		if ok && len(w.Parts) == 1 && !strings.ContainsAny(lit.Value, `\{*?[`) && !strings.Contains(lit.Value, Hole) {
			a.addWork(wordWork + len(lit.Value))
			out = append(out, Word{Text: lit.Value}) // Most words need no expansion.
			continue
		}
		variants, ok := braces(w)
		if !ok {
			many := a.word(w, s.repeated("it is in a brace expansion"))
			prefix, _, _ := strings.Cut(many.Text, "{")
			out = append(out, Word{Text: prefix + Hole, Splits: true, Hint: many.Guess()})
		}
		for _, parts := range variants {
			word := a.word(&syntax.Word{Parts: parts}, s)
			word.Braced = len(variants) > 1
			if word.Text != "" || !word.Braced {
				out = append(out, word)
			}
		}
	}
	return out
}

func isAllParams(w *syntax.Word) bool {
	q, ok := w.Parts[0].(*syntax.DblQuoted)
	if ok && len(w.Parts) == 1 && len(q.Parts) == 1 {
		p, ok := q.Parts[0].(*syntax.ParamExp)
		return ok && isPlain(p) && p.Param.Value == "@"
	}
	return false
}

func isPlain(p *syntax.ParamExp) bool {
	return p.Param != nil && !p.Excl && !p.Length && p.Index == nil && p.Slice == nil && p.Repl == nil && p.Exp == nil
}

// braces expands {a,b} and {1..3}, or returns false if the expansion is too large.
func braces(w *syntax.Word) ([][]syntax.WordPart, bool) {
	count := 0
	for _, part := range w.Parts {
		lit, ok := part.(*syntax.Lit)
		if ok {
			count += strings.Count(lit.Value, "{")
		}
	}
	if count > maxBraces {
		return nil, false
	}
	split := syntax.Word{Parts: w.Parts}
	if count == 0 || !syntax.SplitBraces(&split) {
		return [][]syntax.WordPart{w.Parts}, true
	}
	return product(split.Parts)
}

func product(parts []syntax.WordPart) ([][]syntax.WordPart, bool) {
	out := [][]syntax.WordPart{nil}
	for _, part := range parts {
		brace, ok := part.(*syntax.BraceExp)
		if !ok {
			for i := range out {
				out[i] = append(out[i], part)
			}
			continue
		}
		choices, ok := alternatives(brace)
		if !ok || len(out)*len(choices) > maxBraces {
			return nil, false
		}
		var next [][]syntax.WordPart
		for _, head := range out {
			for _, choice := range choices {
				next = append(next, slices.Concat(head, choice))
			}
		}
		out = next
	}
	return out, true
}

func alternatives(brace *syntax.BraceExp) (out [][]syntax.WordPart, ok bool) {
	if brace.Sequence {
		from, err1 := strconv.ParseUint(brace.Elems[0].Lit(), 10, 31)
		to, err2 := strconv.ParseUint(brace.Elems[1].Lit(), 10, 31)
		padded := len(brace.Elems[0].Lit()) > 1 && brace.Elems[0].Lit()[0] == '0'
		if err1 != nil || err2 != nil || padded || len(brace.Elems) > 2 || to < from || to-from >= maxBraces {
			return nil, false
		}
		for n := from; n <= to; n++ {
			out = append(out, []syntax.WordPart{&syntax.Lit{Value: strconv.FormatUint(n, 10)}})
		}
		return out, true
	}
	for _, elem := range brace.Elems {
		more, ok := product(elem.Parts)
		out = append(out, more...)
		if !ok || len(out) > maxBraces {
			return nil, false
		}
	}
	return out, true
}

func (a *analyzer) word(w *syntax.Word, s scope) Word {
	if w == nil {
		return Word{}
	}
	var b builder
	a.parts(&b, w.Parts, unquoted, s)
	return a.finish(&b, s)
}

func (a *analyzer) heredoc(r *syntax.Redirect, s scope) Word {
	if r.Hdoc == nil {
		return Word{}
	}
	var b builder
	end := r.Word.Lit()
	if end == "" || strings.Contains(end, `\`) {
		b.literal(r.Hdoc.Lit())
	} else {
		a.parts(&b, r.Hdoc.Parts, inHeredoc, s)
	}
	return a.finish(&b, s)
}

func (a *analyzer) parts(b *builder, parts []syntax.WordPart, q quoting, s scope) {
	defer a.ascend()
	a.descend()
	for _, part := range parts {
		if a.outOfWork() {
			return
		}
		switch p := part.(type) {
		case *syntax.Lit:
			b.unescape(p.Value, q)
		case *syntax.SglQuoted:
			if p.Dollar {
				b.literal(ansiC(p.Value))
			} else {
				b.literal(p.Value)
			}
		case *syntax.DblQuoted:
			a.parts(b, p.Parts, doubleQuoted, s)
		case *syntax.ParamExp:
			a.param(b, p, q, s)
		case *syntax.CmdSubst:
			b.hole(a.substitute(p.Stmts, s), q == unquoted)
		case *syntax.ProcSubst:
			b.literal("/dev/fd/")
			b.hole(" "+a.substitute(p.Stmts, s), false)
		case *syntax.ExtGlob:
			// The parser leaves the pattern as text, substitutions and all.
			if strings.Contains(p.Pattern.Value, "$(") || strings.Contains(p.Pattern.Value, "`") {
				a.runText(unknown(p.Pattern.Value), s)
			}
			b.hole(p.Pattern.Value, true)
		default:
			a.walk(p, s)
			b.hole("", false)
		}
	}
}

func (a *analyzer) substitute(stmts []*syntax.Stmt, s scope) string {
	start := len(a.out)
	a.subshell(func() { a.stmts(stmts, s) })
	output := a.output(start, s)
	if output.Text == Hole {
		return word.Substituted + output.Guess()
	}
	return output.Guess()
}

func (b *builder) unescape(text string, q quoting) {
	b.splits = b.splits || q == unquoted && strings.Contains(text, Hole)
	for text != "" {
		plain, rest, escaped := strings.Cut(text, `\`)
		b.literal(plain)
		if q == unquoted {
			b.bracket = b.bracket || strings.Contains(plain, "[")
			b.glob = b.glob || strings.ContainsAny(plain, "*?") || b.bracket && strings.Contains(plain, "]")
		}
		text = rest
		switch {
		case !escaped:
		case rest == "":
			b.literal(`\`)
		case rest[0] == '\n':
			text = rest[1:]
		case q == unquoted || strings.ContainsAny(rest[:1], "$`\\") || q == doubleQuoted && rest[0] == '"':
			b.literal(rest[:1])
			text = rest[1:]
		default:
			b.literal(`\`)
		}
	}
}

func (a *analyzer) param(b *builder, p *syntax.ParamExp, q quoting, s scope) {
	name := ""
	if p.Param != nil {
		name = p.Param.Value
	}
	guess := a.vars[name]
	value, fixed := s.loopVars[name]
	n, err := strconv.Atoi(name)
	if err == nil || name == "@" || name == "*" {
		if s.bound && n >= 1 && n <= len(s.params) {
			value, fixed, guess = s.params[n-1].Text, s.params[n-1].Known(), s.params[n-1].Guess()
		} else {
			guess = strings.TrimSpace(a.vars["@"] + " " + join(s.params, " ").Guess())
		}
	}
	if name == "HOME" && guess == "" && b.text.Len() == 0 {
		value, fixed = "~", true
	}
	if !a.addWork(len(guess) + len(value)) {
		return
	}
	if fixed && isPlain(p) && (q != unquoted || value != "" && !strings.ContainsAny(value, " \t\n*?[")) {
		b.literal(value)
		return
	}
	all := name == "@" || p.Names != 0
	index, ok := p.Index.(*syntax.Word)
	if ok && index.Lit() == "@" {
		all = true
	}
	inner := []syntax.ArithmExpr{p.Index}
	if p.Slice != nil {
		inner = append(inner, p.Slice.Offset, p.Slice.Length)
	}
	for _, expr := range inner {
		if expr != nil {
			a.walk(expr, s)
		}
	}
	if p.Excl {
		guess += " " + a.vars[guess]
	}
	if p.Repl != nil {
		a.word(p.Repl.Orig, s)
		guess += " " + a.word(p.Repl.With, s).Guess()
	}
	if p.Exp != nil {
		other := a.word(p.Exp.Word, s)
		guess = strings.TrimSpace(guess + " " + other.Guess())
		all = all || other.Splits
	}
	number := p.Length || text.Among(name, "? $ # ! RANDOM")
	b.hole(guess, !number && (all || q == unquoted))
}

// ansiC decodes the inside of $'…'. An escape that it does not know is a Hole.
func ansiC(text string) string {
	var b strings.Builder
	for {
		plain, rest, _ := strings.Cut(text, `\`)
		b.WriteString(plain)
		if rest == "" {
			value, _, _ := strings.Cut(b.String(), "\x00")
			return value
		}
		base, start, width := 16, 1, 0
		switch c := rest[0]; {
		case c == 'x':
			width = 2
		case c == 'u':
			width = 4
		case c == 'U':
			width = 8
		case c >= '0' && c <= '7':
			base, start, width = 8, 0, 3
		}
		decoded, end := Hole, 1
		i := strings.IndexByte(`abeEfnrtv\'"?`, rest[0])
		if i >= 0 {
			decoded = "\a\b\x1b\x1b\f\n\r\t\v\\'\"?"[i : i+1]
		}
		for n := min(start+width, len(rest)); n > start; n-- {
			code, err := strconv.ParseUint(rest[start:n], base, 31)
			if err == nil {
				decoded, end = string(rune(code)), n
				break
			}
		}
		b.WriteString(decoded)
		text = rest[end:]
	}
}

func isNameRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
