package shell

import (
	"cmp"
	"encoding/base64"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// LineOf gives what [Analyze] must be given for the line of a host's shell tool. A line in PowerShell is handed to
// pwsh. On Windows that is the language of every tool that is not named for another shell.
func LineOf(tool, line string) string {
	name := strings.ToLower(tool)
	posix := strings.Contains(name, "bash") || programs.Named(name).Kind == programs.Shell || name == "monitor"
	if strings.Contains(name, "powershell") || strings.Contains(name, "pwsh") || runtime.GOOS == "windows" && !posix {
		return "pwsh -Command " + text.Quote(line)
	}
	return line
}

// abbreviates reports whether a word is a parameter that PowerShell would take for one of the names, which are in lower
// case.
func abbreviates(word, names string) bool {
	given := strings.TrimLeft(word, "-–—―")
	return given != word && given != "" && strings.Contains(" "+names, " "+strings.ToLower(given))
}

// pwsh analyses a start of PowerShell itself.
func (a *analyzer) pwsh(inv Invocation, s scope) {
	inner := s.under("pwsh")
	for args := inv.Args; len(args) > 0; args = args[1:] {
		option, rest := args[0].Text, args[1:]
		if strings.LastIndexByte(option, '/') == 0 && !strings.Contains(option, ".") {
			option = "-" + option[1:]
		}
		switch {
		case len(rest) > 0 && rest[0].Text == "-", option == "-":
		case abbreviates(option, "command"):
			a.powerShell(join(rest, " "), inner)
			return
		case len(rest) > 0 && abbreviates(option, "commandwithargs cwa"):
			a.powerShell(rest[0], inner)
			return
		case len(rest) > 0 && abbreviates(option, "encodedcommand ec"):
			a.powerShell(decodeCommand(rest[0]), inner)
			return
		case len(rest) > 0 && abbreviates(option, "workingdirectory wd") && len(option) > len("-w"):
			a.chdir(slashed(rest[0]))
			args = rest
		case abbreviates(option, "file"), abbreviates(option,
			"noexit nologo noninteractive noprofile noprofileloadtime sta mta login interactive"):
		case len(rest) > 0 && abbreviates(option,
			"executionpolicy ep inputformat if outputformat of windowstyle version configurationname "+
				"configurationfile settingsfile custompipename psconsolefile encodedarguments ea"):
			args = rest
		case isOption(args[0]):
		case strings.EqualFold(inv.Program, "powershell") && !isPowerShellFile(option):
			a.powerShell(join(args, " "), inner) // Windows PowerShell takes a command where pwsh takes a file.
			return
		default:
			inv.Script = slashed(args[0])
			a.unknownProgram(inv, rest, s)
			a.scriptFile(inv.Script, rest, false, inner)
			return
		}
	}
	a.emit(inv, s)
	code := s.stdin
	if code != nil {
		inner.stdin = nil
		a.powerShell(*code, inner.doubted("it is piped into a shell"))
	}
}

func isPowerShellFile(name string) bool {
	return strings.HasSuffix(strings.ToLower(name), ".ps1")
}

// decodeCommand reads the value of -EncodedCommand, which is UTF-16 in base64.
func decodeCommand(w Word) Word {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(w.Guess()), ""))
	if err != nil {
		return unknown(w.Guess())
	}
	data, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Bytes(data) // It accepts any input.
	if !w.Known() {
		return unknown(string(data))
	}
	return Word{Text: string(data)}
}

// A psReader turns the statements of one PowerShell text into invocations.
type psReader struct {
	*analyzer
	source string
	// dynamic says that the text can start a program or change a file in a way that we do not follow.
	dynamic bool
	// sends says that it sends a request through .NET.
	sends bool
}

// powerShell analyses PowerShell. A command that stands by itself is read exactly. One inside brackets may run any
// number of times.
func (a *analyzer) powerShell(code Word, s scope) {
	defer a.ascend()
	if !a.descend() || !a.addWork(parseWork*len(code.Guess())) {
		return
	}
	p := psReader{analyzer: a, source: code.Guess(), dynamic: code.Computed()}
	if code.Computed() {
		s = s.doubted("the shell text is computed")
	}
	lexer, input, start := newPSLexer(p.source), Word{}, len(a.out)
	lexer.statements("", func(st psStatement) {
		input = p.statement(st, input, s)
		if a.outOfWork() {
			lexer.rest = ""
		}
	})
	if p.sends {
		p.sendsThroughDotNet(s)
	}
	if lexer.broken {
		a.doubtFrom(start, "the shell text does not parse")
	}
	if p.dynamic || lexer.broken {
		plain := strings.NewReplacer("`", "", `\`, "/", "$env:USERPROFILE", "~", "$env:HOME", "~").Replace(p.source)
		a.emit(Invocation{Code: &Code{Language: "powershell", Text: plain}}, s)
	}
}

const psKeywords = "if elseif else while for foreach do until switch try catch finally trap function filter param " +
	"begin process end clean return throw exit"

// statement analyses one element of a pipeline, and gives the guess for its output. input is the output of the
// element before it.
func (p *psReader) statement(st psStatement, input Word, s scope) (output Word) {
	defer p.ascend()
	if !p.descend() {
		return Word{}
	}
	if st.piped {
		s.stdin, s.piped = &input, true
		put(&p.vars, "_", input.Guess())
	}
	words := st.words
	for len(words) > 0 && words[0].bare && text.Among(strings.ToLower(words[0].literal()), psKeywords) {
		// Another statement may follow a keyword's blocks with nothing between them.
		if len(words) > 1 && text.Among(strings.ToLower(words[0].literal()), "function filter") {
			words = words[1:]
		}
		for words, s = words[1:], s.repeated(psBlock); len(words) > 0 && words[0].isExpression(); words = words[1:] {
			p.expression(words[:1], s)
		}
	}
	start := len(p.out)
	switch {
	case len(words) == 0:
	case words[0].isExpression():
		output = p.expression(words, s)
	default:
		output = p.command(words, s)
	}
	for _, w := range st.redirects {
		target := slashed(p.value(w, s))
		if !strings.EqualFold(w.parts[0].variable, "null") {
			p.write(target, output)
			p.emit(Invocation{Redirects: []Redirect{{Target: target, Writes: true}}}, s)
		}
	}
	p.assignTo(st.target, output, len(p.out) > start, s)
	return output
}

const psBlock = "it is inside PowerShell's brackets"

func (p *psReader) assignTo(target []psWord, value Word, ran bool, s scope) {
	for _, w := range target {
		p.expression([]psWord{w}, s)
		for _, part := range w.parts {
			name, isEnv := psVariable(part.variable)
			if name != "" {
				p.assign(name, value)
			}
			switch {
			case !isEnv:
			case value.Text == "" && !ran:
				p.export(Step{Kind: Unsets, Name: name})
			default:
				p.export(Step{Kind: Sets, Name: name, Value: value})
			}
		}
	}
}

// psVariable gives a variable's name without its scope, in the upper case that variables of the environment have.
func psVariable(written string) (name string, isEnv bool) {
	upper := strings.ToUpper(written)
	return upper[strings.LastIndexByte(upper, ':')+1:], strings.HasPrefix(upper, "ENV:")
}

// expression analyses the commands inside words that run none themselves, and gives their value.
func (p *psReader) expression(words []psWord, s scope) Word {
	values := make([]Word, len(words))
	for i, w := range words {
		values[i] = p.value(w, s)
	}
	if len(values) == 1 {
		return join(values, "")
	}
	return unknown(join(values, " ").Guess())
}

// noteMembers looks in unquoted text for the types and methods of .NET that start programs, change files or send
// requests.
func (p *psReader) noteMembers(unquoted string) {
	if !strings.ContainsAny(unquoted, ".]:") {
		return
	}
	lower := strings.ToLower(unquoted)
	has := func(list string) bool {
		return slices.ContainsFunc(strings.Fields(list), func(sign string) bool {
			return strings.Contains(lower, sign)
		})
	}
	p.dynamic = p.dynamic ||
		has("process] processstartinfo diagnostics.process scriptblock] powershell] wscript.shell "+
			"shell.application .invoke "+
			"::write ::append ::delete ::move ::copy ::replace ::create .delete .moveto")
	p.sends = p.sends || has(".postasync .putasync .send .upload .getrequeststream")
}

// value gives what a word stands for, and analyses the commands inside it.
func (p *psReader) value(w psWord, s scope) Word {
	var b builder
	for i, part := range w.parts {
		name, _ := psVariable(part.variable)
		switch {
		case part.open != "":
			b.hole(p.group(part, s), !part.quoted)
		case part.variable == "":
			b.literal(part.text)
			if !part.quoted &&
				(!w.bare || w.isExpression() || strings.HasPrefix(strings.ToLower(part.text), "system.")) {
				p.noteMembers(part.text)
			}
			b.glob = b.glob ||
				strings.ContainsAny(part.text, "*?") && !part.quoted && !strings.Contains(part.text, "://")
			b.splits = b.splits || strings.Contains(part.text, Hole)
		case text.Among(name, "HOME USERPROFILE") && b.text.Len() == 0 && p.vars[name] == "":
			b.literal("~")
		case name == "NULL" && len(w.parts) == 1:
		case p.addWork(len(p.vars[name])):
			// A variable that is a whole word may hold a list, which gives a program several arguments.
			b.hole(p.vars[name], i == 0 && !part.quoted && !strings.HasPrefix(strings.ToLower(part.variable), "env:"))
		}
	}
	s.holes = ""
	return p.finish(&b, s)
}

// group analyses the statements between brackets, and gives the guess for their value.
func (p *psReader) group(part psPart, s scope) string {
	s = s.repeated(psBlock)
	s.stdin = nil
	var output Word
	var guesses []string
	for _, st := range part.inner {
		output = p.statement(st, output, s)
		if part.open != "{" && p.addWork(len(output.Guess())) {
			guesses = append(guesses, output.Guess())
		}
	}
	return strings.Join(guesses, " ")
}

// command analyses a statement that names a command, and gives the guess for its output.
func (p *psReader) command(words []psWord, s scope) Word {
	if text.Among(words[0].literal(), "& .") {
		words = words[1:]
		if len(words) == 0 {
			return Word{}
		}
	}
	path := slashed(p.value(words[0], s))
	path.Splits = false
	name := strings.ToLower(programName(path.Text))
	if isWebCmdlet(name, words[1:]) {
		p.web(words[1:], s)
		return unknown("")
	}
	args := make([]psArgument, len(words)-1)
	for i, w := range words[1:] {
		args[i] = psArgument{p.value(w, s), w.bare, w.listed}
	}
	output, ok := p.cmdlet(name, args, s)
	if ok {
		return output
	}
	all := []Word{path}
	for _, arg := range args {
		last := &all[len(all)-1]
		switch {
		case arg.listed && len(all) > 1: // Whether a list is one argument or several depends on its spaces.
			if p.addWork(len(last.Guess())) {
				*last = Word{Text: Hole, Splits: true, Hint: last.Guess() + " " + arg.Guess()}
			}
			continue
		case arg.bare && arg.Text == "--%":
			s, p.dynamic = s.doubted("it follows --%"), true
			continue
		case strings.Contains(arg.Text, `"`) && strings.Contains(arg.Text, " -"):
			// Windows PowerShell passes quotes on without escaping them, so they can end the argument.
			s = s.doubted("an argument holds a quote")
		case strings.HasPrefix(arg.Text, `~\`), strings.HasPrefix(arg.Text, `.\`):
			arg.Word = slashed(arg.Word)
		}
		all = append(all, arg.Word)
	}
	p.call(all, s)
	return unknown(word.Substituted + cmp.Or(join(all, " ").Guess(), Hole))
}

// slashed gives a path with the separator that every system knows.
func slashed(w Word) Word {
	w.Text, w.Hint = strings.ReplaceAll(w.Text, `\`, "/"), strings.ReplaceAll(w.Hint, `\`, "/")
	return w
}
