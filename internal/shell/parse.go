package shell

import (
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Bounds on one analysis. What lies past any of them is only searched for names.
const (
	maxDepth       = 200      // nested statements, expansions and wrappers
	maxFrames      = 4000     // stack frames while parsing
	maxWaiting     = 1 << 18  // statements parsed but not yet analysed
	maxWork        = 64 << 20 // in bytes of text built; the constants below give the cost of other steps
	wordWork       = 32
	invocationWork = 160
	parseWork      = 4              // for each byte parsed
	readWork       = maxWork / 1024 // for each script asked of ReadScript
	// Each statement of the line itself is allowed more work in proportion to its length, up to maxCredit for the line.
	// So a statement that uses up all the work does not keep those after it from being analysed.
	creditPerByte = 256
	maxCredit     = 4 * maxWork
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

// parse analyses the statements before the first syntax error, since a shell would run those. It reports whether there
// is none. Each statement is analysed as soon as it is whole, so that the tree of a long line is never in memory at
// once.
func (a *analyzer) parse(s scope) (ok bool) {
	outermost := a.depth == 0
	if !outermost && !a.addWork(parseWork*len(s.text)) {
		return false
	}
	r := &shallowReader{text: strings.NewReader(s.text)}
	analyse := func(stmt *syntax.Stmt) {
		if outermost {
			a.allowMoreWork(stmt, len(s.text))
		}
		a.stmt(stmt, s)
		if a.outOfWork() && (!outermost || a.credit == 0) {
			r.text.Reset("")
		}
	}
	// A heredoc's body may come after later statements, so from the first one on they wait for the end.
	heredoc := strings.Index(s.text, "<<")
	var waiting []*syntax.Stmt
	ok = true
	for stmt, err := range syntax.NewParser().StmtsSeq(r) {
		ok = ok && err == nil
		switch {
		case !ok:
		case waiting != nil || heredoc >= 0 && int(stmt.End().Offset()) > heredoc:
			waiting = append(waiting, stmt)
			if len(waiting) > maxWaiting {
				r.tooDeep = true
				r.text.Reset("")
			}
		default:
			analyse(stmt)
		}
	}
	for i, stmt := range waiting {
		analyse(stmt)
		waiting[i] = nil
	}
	if r.tooDeep {
		a.addWork(maxWork)
	}
	return ok
}

// allowMoreWork lowers the count of work by what a statement's length allows. size is the length of the whole line.
func (a *analyzer) allowMoreWork(stmt *syntax.Stmt, size int) {
	end := int(stmt.End().Offset())
	allowed := max(0, min(creditPerByte*(end-int(stmt.Pos().Offset())), a.work, a.credit))
	a.cutShort = a.cutShort || a.outOfWork()
	a.work, a.credit = a.work-allowed, a.credit-allowed
	// Growing a long list in small steps would copy it many times, so make room for as much as the line so far
	// suggests.
	n := len(a.out)
	if n >= 1024 && cap(a.out)-n < 16 && end > 0 {
		a.out = slices.Grow(a.out, min(int(int64(n)*int64(size-end)/int64(end))+n/4, maxWaiting))
	}
}

// asBashReads rewrites the bytes that the parser and bash read differently. To bash, a carriage return neither
// separates words nor continues a line, and any bytes make a word.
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
		c, ok := node.(*syntax.Comment)
		if ok && strings.HasSuffix(c.Text, "\n") {
			start := min(int(c.Hash.Offset()), len(text))
			end := start + strings.IndexByte(text[start:], '\n')
			if end > start && b[end-1] == '\\' {
				b[end-1] = ' '
			}
		}
	}
	return string(b)
}

// script analyses shell text, and reports whether it parses.
func (a *analyzer) script(code Word, s scope) bool {
	if a.outOfWork() {
		return false
	}
	if s.search != nil {
		s.search.done[code.Text] = true
	}
	if code.Braced {
		s = s.doubted("a word in braces expands to several")
	}
	s.text = endComments(asBashReads(code.Text))
	if code.Computed() {
		s = s.doubted("the shell text is computed")
		s.holes = ""
		if !s.guessed {
			s.holes = code.Guess()
		}
	}
	s.bound = s.bound && !strings.Contains(s.text, "shift") && !strings.Contains(s.text, "set --")
	start := len(a.out)
	if a.parse(s) {
		return true
	}
	a.emit(Invocation{Code: &Code{Language: "shell", Text: code.Guess()}}, s)
	a.doubtFrom(start, "the shell text does not parse")
	return false
}
