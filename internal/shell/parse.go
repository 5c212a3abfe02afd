package shell

import (
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Bounds on one analysis. Passing any of them is ErrTooComplex.
const (
	maxDepth       = 200      // nested statements, expansions and wrappers
	maxFrames      = 4000     // stack frames while parsing
	maxWork        = 64 << 20 // in bytes of text built; the constants below give the cost of other steps
	wordWork       = 32
	invocationWork = 160
	parseWork      = 4              // for each byte parsed
	readWork       = maxWork / 1024 // for each script asked of ReadScript
)

// shallowReader stops the parser, which recurses without limit, once its stack is deep.
// The parser reads a kilobyte at a time, and that bounds how far it gets between two checks.
type shallowReader struct {
	text    *strings.Reader
	started bool
	tooDeep bool
}

func (r *shallowReader) Read(p []byte) (int, error) {
	var pc [1]uintptr
	if r.started && r.text.Len() > 0 && runtime.Callers(maxFrames, pc[:]) > 0 {
		r.tooDeep = true
		return 0, ErrTooComplex
	}
	r.started = true
	return r.text.Read(p)
}

// parse returns the statements before the first syntax error, since a shell would run those. ok is false if there is an error.
func (a *analyzer) parse(text string) (stmts []*syntax.Stmt, ok bool) {
	if !a.charge(parseWork * len(text)) {
		return nil, false
	}
	r := &shallowReader{text: strings.NewReader(text)}
	ok = true
	for stmt, err := range syntax.NewParser().StmtsSeq(r) {
		if ok = ok && err == nil; ok {
			stmts = append(stmts, stmt)
		}
	}
	if r.tooDeep {
		a.charge(maxWork)
	}
	return stmts, ok
}

// asBashReads removes what the parser and bash read differently. To bash, a carriage return neither separates words
// nor continues a line, and any bytes make a word.
func asBashReads(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if strings.Contains(text, "\r") {
		text = strings.NewReplacer("\\\r\n", " \n", "\r\n", "\n", "\r", "\uFFFD").Replace(text)
	}
	return text
}

// endComments takes the backslash off each comment that ends in one. Bash ends the comment at the newline, while
// the parser would carry the command before it over to the next line.
func endComments(text string) string {
	suspect := false
	for line := range strings.Lines(text) {
		suspect = suspect || strings.HasSuffix(line, "\\\n") && strings.Contains(line, "#")
	}
	if !suspect {
		return text
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(&shallowReader{text: strings.NewReader(text)}, "")
	if err != nil {
		return text
	}
	b := []byte(text)
	for node := range syntax.Preorder(file) {
		if c, ok := node.(*syntax.Comment); ok && strings.HasSuffix(c.Text, "\n") {
			start := min(int(c.Hash.Offset()), len(text))
			if end := start + strings.IndexByte(text[start:], '\n'); end > start && b[end-1] == '\\' {
				b[end-1] = ' '
			}
		}
	}
	return string(b)
}

// script analyses shell text.
func (a *analyzer) script(code Word, s scope) {
	if a.spent() {
		return
	}
	s.text = endComments(asBashReads(code.Text))
	if code.computed() {
		s = s.doubted("the shell text is computed")
		if s.holes = ""; !s.guessed {
			s.holes = code.Guess()
		}
	}
	stmts, ok := a.parse(s.text)
	s.bound = s.bound && !strings.Contains(s.text, "shift") && !strings.Contains(s.text, "set --")
	if !ok {
		s = s.doubted("the shell text does not parse")
	}
	a.stmts(stmts, s)
	if !ok {
		a.emit(Invocation{Code: &Code{Language: "shell", Text: code.Guess()}}, s)
	}
}
