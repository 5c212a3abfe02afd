package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/word"
)

// This file reports PowerShell's own commands as the POSIX programs that do the same, so that rules and protect need
// know only those.

// A psArgument is the value of a [psWord].
type psArgument struct {
	Word
	bare, listed bool
}

// psParameters are a cmdlet's arguments by the full name of their parameter. Those without a name are under "".
type psParameters map[string][]Word

const (
	psSwitches = "recurse force whatif confirm passthru append nonewline noclobber wait nonewwindow verbose " +
		"debug container " +
		"usebasicparsing skipcertificatecheck skiphttperrorcheck skipheadervalidation allowunencryptedauthentication " +
		"usedefaultcredentials disablekeepalive noproxy resume asbytestream notypeinformation " +
		"preserveauthorizationonredirect"
	psPaths = "path literalpath filepath lp pspath"
)

// parameter gives the name that a word stands for among those listed, and any value that follows its colon.
func parameter(w Word, bare bool, names string) (name string, value Word, ok bool) {
	written, _, attached := strings.Cut(w.Text, ":")
	if !bare || strings.IndexAny(written, "-–—―") != 0 {
		return "", Word{}, false
	}
	if attached {
		value = w.From(len(written) + 1)
	}
	for name := range strings.FieldsSeq(names + " " + psSwitches) {
		if abbreviates(written, name) {
			return name, value, true
		}
	}
	return "other", value, true
}

func readParameters(args []psArgument, names string) psParameters {
	given, pending, last := psParameters{}, "", ""
	for _, arg := range args {
		name, value, named := parameter(arg.Word, arg.bare, names)
		switch {
		case named && value.Text == "" && !text.Among(name, psSwitches):
			pending = name
			continue
		case named:
		case arg.listed:
			name, value = last, arg.Word
		default:
			name, value = pending, arg.Word
		}
		given[name], pending, last = append(given[name], value), "", name
	}
	return given
}

// take gives the values of the named parameters, or else uses up the first n arguments without a name.
func (given psParameters) take(names string, n int) (values []Word) {
	for name := range strings.FieldsSeq(names) {
		values = append(values, given[name]...)
	}
	if values == nil {
		n = max(min(n, len(given[""])), 0)
		values, given[""] = slices.Clone(given[""][:n]), given[""][n:]
	}
	return values
}

// cmdlet analyses one of PowerShell's own commands, and reports whether name is one.
func (p *psReader) cmdlet(name string, args []psArgument, s scope) (output Word, ok bool) {
	given := readParameters(args, psPaths+" destination destinationpath newname name value target itemtype childpath "+
		"argumentlist args command inputobject filter include")
	words := make([]Word, len(args))
	for i, arg := range args {
		words[i] = arg.Word
	}
	paths := func(names string, n int) []Word {
		found := given.take(names, n)
		if len(found) == 0 && s.stdin != nil {
			found = []Word{unknown(s.input())}
		}
		for i, w := range found {
			found[i] = slashed(w)
			found[i].Glob = strings.ContainsAny(w.Text, "*?")
		}
		return found
	}
	as := func(program string, args ...[]Word) {
		if slices.ContainsFunc(given["whatif"], func(w Word) bool { return w.Text == "" }) &&
			!slices.ContainsFunc(words, func(w Word) bool {
				return strings.Contains(w.Text, ":") && isOption(w)
			}) {
			program = "ls"
		}
		p.run(append([]Word{{Text: program}}, slices.Concat(args...)...), s)
	}
	verb, _, _ := strings.Cut(name, "-")
	switch {
	case text.Among(name, "remove-item ri rm rmdir del erase rd"):
		// Outside Windows rm is the system's own program, whose options take no value.
		found := paths(psPaths, len(args))
		if name == "rm" {
			found = append(found, paths("other", 0)...)
		}
		for _, w := range found {
			variable, isEnv := psVariable(w.Text)
			if isEnv {
				p.export(Step{Kind: Unsets, Name: strings.TrimPrefix(variable, "/")})
			}
		}
		as("rm", []Word{{Text: "-r"}}[:min(len(given["recurse"]), 1)], found)
	case text.Among(name, "move-item mi mv move rename-item rni ren"):
		as("mv", paths(psPaths, len(given[""])-1+min(len(given["destination"])+len(given["newname"]), 1)),
			paths("destination newname", 1))
	case text.Among(name, "copy-item cpi cp copy"):
		as("cp", []Word{{Text: "-r"}}, paths(psPaths, len(given[""])-1+min(len(given["destination"]), 1)),
			paths("destination", 1))
	case name == "compress-archive":
		sources := paths(psPaths, 1)
		as("zip", paths("destinationpath", 1), sources)
	case text.Among(name, "mkdir md"), text.Among(name, "new-item ni") &&
		abbreviates("-"+join(given["itemtype"], "").Text, "directory"):
		as("mkdir", paths(psPaths+" name", len(args)))
	case text.Among(name, "set-content sc add-content ac clear-content clc out-file tee-object tee new-item ni "+
		"export-csv export-clixml set-acl set-itemproperty"):
		files := paths(psPaths, 1)
		leaf := given["name"]
		if len(leaf) > 0 && verb != "set" {
			files = []Word{join(append(files, leaf[0]), "/")}
		}
		content := cmp.Or(s.stdin, &Word{})
		values := given.take("value inputobject", len(args))
		if len(values) > 0 {
			joined := join(values, "\n")
			content = &joined
		}
		s.stdin = content
		as("tee", files)
		return *content, true
	case text.Among(name, "set-location sl cd chdir push-location pushd"):
		as("cd", paths(psPaths, 1))
	case name == "pop-location":
		as("popd")
	case name == "join-path":
		return join(slices.Concat(paths(psPaths, 1), given["childpath"], given[""]), "/"), true
	case text.Among(name, "start-process saps start"):
		program := paths(psPaths, 1)
		line := join(given.take("argumentlist args", len(args)), " ")
		p.subshell(func() {
			p.script(join([]Word{{Text: `"$@"`}, slashed(line)}, " "),
				s.under(name).with(program).doubted(behind(name)))
		})
	case text.Among(name, "invoke-expression iex"):
		p.dynamic = true
		code := join(paths("command", 1), " ")
		p.unlessActive("expression", func() { p.powerShell(Word{Text: code.Guess()}, s.doubted(behind(name))) })
	case text.Among(name, "set-alias sal new-alias nal"):
		alias, value := given.take("name", 1), paths("value", 1)
		if len(alias) == 1 && len(value) == 1 {
			put(&p.aliases, alias[0].Text, value[0])
		}
	case text.Among(name, "write-output write echo write-host"):
		as("echo", words)
		return join(given[""], " "), true
	case text.Among(name, "get-childitem gci dir ls get-item gi resolve-path get-content gc cat type"):
		found := paths(psPaths, len(args))
		listing := lister(name, given, found)
		as(listing[0].Text, listing[1:])
		contents := unknown(p.contents(join(found, " ")))
		return unknown(word.Substituted + join(append(listing, contents), " ").Guess()), true
	case verb != name && text.Among(verb,
		"get select where sort format measure test write out convertto convertfrom compare group split foreach") &&
		!strings.Contains(name, "."), text.Among(name, "sls select where ? % foreach ft fl gcm measure"):
		as("echo", words)
		return unknown(s.input() + " " + join(words, " ").Guess()), true
	default:
		return Word{}, false
	}
	return unknown(""), true
}

// lister gives the ls or find command that names the same files as a cmdlet that lists or reads paths.
func lister(name string, given psParameters, paths []Word) []Word {
	command := []Word{{Text: "ls"}}
	if given["recurse"] == nil || !text.Among(name, "get-childitem gci dir ls") {
		if given["force"] != nil {
			command = append(command, Word{Text: "-a"})
		}
		return append(command, paths...)
	}
	if len(paths) == 0 {
		paths = []Word{{Text: "."}}
	}
	command = append([]Word{{Text: "find"}}, paths...)
	filters := slices.Concat(given["filter"], given["include"])
	if len(filters) == 1 {
		command = append(command, Word{Text: "-iname"}, join(filters, ""))
	}
	return command
}

// isWebCmdlet reports whether a command is Invoke-WebRequest or Invoke-RestMethod. Windows PowerShell also calls the
// first curl and wget.
func isWebCmdlet(name string, args []psWord) bool {
	return text.Among(name, "invoke-restmethod irm invoke-webrequest iwr") ||
		programs.Named(name).Kind == programs.Client &&
			slices.ContainsFunc(args, func(w psWord) bool {
				return text.Among(strings.ToLower(w.literal()), "-uri -method -body -headers")
			})
}

// web reports a web cmdlet as the curl command that sends the same request.
func (p *psReader) web(args []psWord, s scope) {
	var options []Word
	add := func(option string, value Word) {
		value.Splits, value.Glob = false, false
		options = append(options, Word{Text: option}, value)
	}
	method, pending, addressed := Word{Text: "GET"}, "", false
	for _, w := range args {
		if w.parts[0].open == "@{" && len(w.parts) == 1 && text.Among(pending, "headers body form") {
			option, separator := "--data-urlencode", "="
			if pending == "headers" {
				option, separator = "-H", ": "
			}
			for _, st := range w.parts[0].inner {
				key := cmp.Or(join([]Word{p.expression(st.target, s)}, ""), unknown(""))
				st.target = nil
				add(option, join([]Word{key, p.statement(st, Word{}, s.repeated(psBlock))}, separator))
			}
			pending = ""
			continue
		}
		value := p.value(w, s)
		name, attached, named := parameter(value, w.bare,
			"uri method custommethod body form headers infile outfile maximumretrycount token")
		switch {
		case named && attached.Text == "" && !text.Among(name, psSwitches):
			pending = name
			continue
		case named:
			value = attached
		case w.splat:
		default:
			name = pending
		}
		pending = ""
		switch name {
		case "", "uri":
			addressed = true
			if w.splat { // Splatting may give any parameter.
				method = unknown("")
				add("-d", unknown(""))
				addresses := addressesIn(value.Guess())
				if len(addresses) > 0 {
					value = unknown(addresses[0])
				}
			}
			add("--url", value)
		case "method", "custommethod":
			method = value
		case "body", "form":
			add("--data-raw", value)
		case "infile":
			add("-d", unknown(""))
		case "headers":
			add("-H", unknown(value.Guess()))
		case "token":
			add("--oauth2-bearer", unknown(""))
		case "outfile":
			add("-o", slashed(value))
		case "maximumretrycount":
			add("--retry", value)
		}
	}
	if !addressed {
		add("--url", unknown(""))
	}
	if s.stdin != nil {
		add("--data-raw", *s.stdin)
	}
	if method.Known() && !text.Among(strings.ToUpper(method.Text), "GET HEAD POST PUT PATCH DELETE OPTIONS") {
		method = unknown("") // PowerShell also takes the start of a method's name, and its number.
	}
	add("-X", method)
	p.run(append([]Word{{Text: "curl"}, {Text: "-g"}}, options...), s)
}

func addressesIn(source string) []string {
	words := strings.FieldsFunc(source, func(r rune) bool { return strings.ContainsRune(" \t\r\n'\"(),;", r) })
	return slices.DeleteFunc(words, func(word string) bool { return !strings.Contains(word, "://") })
}

// sendsThroughDotNet reports a request with unknown content to each address in the text.
func (p *psReader) sendsThroughDotNet(s scope) {
	const why = "it is named in powershell code that cannot be analysed"
	for _, address := range addressesIn(p.source) {
		i := strings.IndexByte(address, '$')
		if i >= 0 {
			address = address[:i] + Hole
		}
		p.run([]Word{{Text: "curl"}, {Text: "-X"}, unknown(""), {Text: address}}, s.doubted(why).repeated(why))
	}
}
