package shell

import (
	"slices"
	"strings"
	"sync"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// A source is the text of a line.
type source struct {
	text  string
	found sync.Map // caches contains, so that many invocations do not each search a long line

	texts sync.Map // caches tokenized

	findClients sync.Once
	clientNames []string
}

// clients gives the HTTP clients that the line names.
func (s *source) clients() []string {
	s.findClients.Do(func() { s.clientNames = programs.ClientsIn(s.text) })
	return s.clientNames
}

// contains reports whether the line has text anywhere, in any case.
func (s *source) contains(text string) bool {
	if s == nil {
		return false
	}
	found, ok := s.found.Load(text)
	if !ok {
		found = strings.Contains(strings.ToLower(s.text), strings.ToLower(text))
		s.found.Store(text, found)
	}
	return found == true
}

// A tokenizedText is text that is run, prepared for a search by each rule.
type tokenizedText struct {
	tokens []token
	names  nameIndex
}

// tokenized prepares a text of the line once.
func (s *source) tokenized(text string) tokenizedText {
	cached, ok := s.texts.Load(text)
	if ok {
		return cached.(tokenizedText)
	}
	t := tokenizedText{tokenize(text), nameIndex{}}
	for i, token := range t.tokens {
		t.names.add(i, strings.TrimLeft(token.text, "-"), strings.TrimLeft(token.text, "@-"))
	}
	s.texts.Store(text, t)
	return t
}

// A token is a word of text that we cannot parse, with the punctuation before it.
type token struct{ gap, text string }

func tokenize(text string) []token {
	text = strings.NewReplacer("\\\n", " ", `\n`, "\n", `\t`, " ").Replace(text)
	inWord := func(r rune) bool { return isNameRune(r) || strings.ContainsRune("-./@"+Hole, r) }
	var out []token
	for {
		start := strings.IndexFunc(text, inWord)
		if start < 0 {
			return out
		}
		length := strings.IndexFunc(text[start:], func(r rune) bool { return !inWord(r) })
		if length < 0 {
			length = len(text) - start
		}
		out = append(out, token{text[:start], text[start : start+length]})
		text = text[start+length:]
	}
}

// Bounds on matching. Past either of them, the command counts as a doubtful match.
const (
	maxLookahead = 128  // words between a program's name and its subcommand
	maxMentions  = 1024 // of a program in one invocation
)

// namedIn reports whether text that is run, but that we cannot parse, may hold the command. It also returns the
// words that follow the program's name, in which amounts may be written.
func (c Command) namedIn(line *source, text string) (args []Word, named bool) {
	if !strings.ContainsAny(c.Words[0], "*?") && !occursIn(strings.ToLower(text), strings.ToLower(c.Words[0])) {
		return nil, false
	}
	prepared := line.tokenized(text)
	tokens, positions := prepared.tokens, c.positionsIn(prepared.names)
	if positions == nil {
		return nil, false
	}
	scattered := !slices.ContainsFunc(c.Words[1:], func(pattern string) bool {
		return !slices.ContainsFunc(tokens, func(t token) bool { return word.Is(pattern, t.text) })
	})
	for _, i := range positions {
		after := tokens[i+1 : min(i+1+maxLookahead, len(tokens))]
		if len(positions) > maxMentions || c.follows(after, scattered) {
			for _, t := range tokens[i+1:] {
				args = append(args, Word{Text: t.text})
			}
			return args, true
		}
	}
	return nil, false
}

// follows reports whether the tokens after a program's name may be the subcommand. scattered says that all the
// subcommand's words occur somewhere in the text, which is enough if the code seems to build the command from parts.
func (c Command) follows(tokens []token, scattered bool) bool {
	want := c.Words[1:]
	afterOption := false
	for i, t := range tokens {
		switch quotes := strings.Count(t.gap, `"`) + strings.Count(t.gap, "'"); {
		case len(want) == 0:
			return c.tokensHaveVerb(tokens[i:])
		case strings.ContainsAny(t.gap, ")];\n|&") && !afterOption:
			return scattered
		case word.Is(want[0], t.text):
			want, afterOption = want[1:], false
		case t.text[0] == '-':
			afterOption = true
		case afterOption:
			afterOption = false
		case strings.Contains(t.text, Hole) || strings.ContainsAny(t.gap, "${%+*") ||
			quotes == 1 && strings.Contains(t.gap, ",") && strings.IndexAny(t.gap, `"'`) == 0:
			return true
		default:
			return scattered && quotes == 1
		}
	}
	return c.Verbs == nil && (len(want) == 0 || scattered)
}
