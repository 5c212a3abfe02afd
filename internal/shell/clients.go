package shell

import (
	"slices"
	"strings"
	"unicode"

	"github.com/vaduno/vaduno-hook/internal/programs"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// This file reports wget and HTTPie as the curl options that send the same request, so that rules need know only one
// client.

// transfers gives what the invocation sends, if its program is an HTTP client.
func (inv Invocation) transfers() []transfer {
	switch programs.Named(inv.Program).Language {
	case programs.Curl:
		return readCurl(inv.Args)
	case programs.Wget:
		return []transfer{readWget(inv.Args)}
	case programs.HTTPie:
		return readHTTPie(inv)
	}
	return nil
}

func (t *transfer) add(option string, value Word) {
	t.opts.Options = append(t.opts.Options, Option{option, value})
}

// addComputed carries over the options whose name is computed, and the values that may split into more options.
// A login is taken to be one word, as it is for curl.
func (t *transfer) addComputed(a Args, logins string) {
	for _, o := range a.Options {
		if strings.Contains(o.Name, Hole) {
			t.add(Hole, Word{})
		} else if o.Value.Splits && !text.Among(o.Name, logins) {
			t.add("-o", o.Value)
		}
	}
}

// wgetValued lists the common options of wget that take a value. The value of any other is read as one more address.
const wgetValued = "-a -A -B -D -e -i -I -l -o -O -P -Q -R -t -T -U -w -X --post-data --post-file --body-data " +
	"--body-file " +
	"--method --header --user --http-user --tries --execute --config --input-file --output-document --output-file " +
	"--directory-prefix --user-agent --referer --password --http-password --timeout"

// readWget reads wget's arguments. A long option may be abbreviated, and the last of each kind counts.
func readWget(args []Word) transfer {
	args = slices.Clone(args)
	for i, w := range args {
		written, _, _ := w.Cut()
		if strings.HasPrefix(written, "--") && len(written) > len("--") {
			names := completions(written, wgetValued)
			if len(names) == 1 {
				args[i].Text = names[0] + w.Text[len(written):]
			}
		}
	}
	a := ReadArgs(args, wgetValued)
	t := transfer{urls: a.Operands}
	t.add("-g", Word{})
	t.addComputed(a, "--user --http-user --password --http-password")
	for _, header := range a.Values("--header") {
		t.add("-H", header)
	}
	data, ok := a.last("--post-data --body-data")
	if ok {
		t.add("--data-raw", data)
	}
	if a.Has("--post-file --body-file") || a.Has("--post-data") && a.Has("--body-data") {
		t.add("-d", unknown(""))
	}
	method, ok := a.last("--method")
	if ok && !a.Has("--post-data --post-file") {
		t.add("-X", method)
	}
	user, ok := a.last("--user --http-user")
	if ok {
		t.add("-u", join([]Word{user, {Text: ":"}}, ""))
	}
	sends := t.opts.Has("--data-raw -d -X")
	if a.Has("--config") || slices.ContainsFunc(a.Values("-e --execute"), setsRequest) {
		t.add(Hole, Word{})
	}
	if slices.ContainsFunc(a.Options, changesProxy) {
		t.add("--no-proxy", Word{})
	}
	if a.Has("-i --input-file") && sends {
		t.urls = append(t.urls, unknown(""))
	}
	tries, _ := a.last("-t --tries")
	if sends && tries.Text != "1" {
		t.repeats = "wget sends it again after a network error, unless it is given --tries=1"
	}
	return t
}

// changesProxy reports whether an option of wget is --no-proxy, perhaps abbreviated, or a command about a proxy.
func changesProxy(o Option) bool {
	return strings.HasPrefix(o.Name, "--no-pro") || o.Name == "--proxy" || o.Name == "-Y" ||
		text.Among(o.Name, "-e --execute") && strings.Contains(strings.ToLower(o.Value.Text), "proxy")
}

// setsRequest reports whether a command of a wgetrc file may change a request's method, body, login or number of tries.
func setsRequest(command Word) bool {
	name, _, _ := strings.Cut(strings.ToLower(command.Text), "=")
	return slices.ContainsFunc([]string{"post", "body", "method", "header", "user", "input", "tries", Hole},
		func(part string) bool {
			return strings.Contains(name, part)
		})
}

const httpieValued = "-a -A -o -p -P -s --auth --auth-type --output --print --history-print --style --pretty " +
	"--raw --boundary " +
	"--session --session-read-only --proxy --verify --cert --cert-key --cert-key-pass --ssl --ciphers --timeout " +
	"--max-redirects " +
	"--max-headers --format-options --response-charset --response-mime --default-scheme"

const httpieSwitches = "-b -c -d -f -F -h -I -j -m -q -S -v -x --json --form --multipart --compress --unsorted " +
	"--sorted --headers --meta " +
	"--body --verbose --all --stream --download --continue --quiet --ignore-netrc --offline --follow --check-status " +
	"--path-as-is " +
	"--chunked --ignore-stdin --help --manual --version --traceback --debug"

// readHTTPie reads the arguments of HTTPie, and of xh, which copies them: [METHOD] URL [ITEM...].
//
// An option that is not listed may be abbreviated, take a value or undo another, and a computed word may hold options.
// Either can shift the operands, so a second transfer then goes to each later operand that may be the address.
func readHTTPie(inv Invocation) []transfer {
	a := ReadArgs(inv.Args, httpieValued)
	unlisted := slices.ContainsFunc(a.Options, func(o Option) bool {
		return !text.Among(o.Name, httpieValued+" "+httpieSwitches)
	})
	words := a.Operands
	if len(words) == 0 || !unlisted && a.Has("--offline --help --version") {
		return nil
	}
	var t, shifted transfer
	t.add("-g", Word{})
	t.addComputed(a, "-a --auth")
	if len(words) > 1 && isMethod(words[0], words[1]) {
		t.add("-X", words[0])
		words = words[1:]
	}
	if unlisted {
		t.add("-X", unknown(""))
		t.add(Hole, Word{})
	}
	url, items := words[0], words[1:]
	t.urls = []Word{url}
	if url.Text == Hole && url.Splits {
		t.add("-d", unknown(""))
	}
	if unlisted || a.Operand(0) == Hole || url.Text == Hole {
		shifted.add(Hole, Word{})
		shifted.urls = slices.DeleteFunc(slices.Clone(items), func(w Word) bool {
			return !strings.Contains(w.Guess(), "/")
		})
	}
	for _, item := range items {
		t.addItem(item, a.Has("-f --form --multipart"))
	}
	login, ok := a.last("-a --auth")
	if ok {
		kind, _ := a.last("-A --auth-type")
		if kind.Text == "bearer" {
			t.add("--oauth2-bearer", login)
		} else {
			t.add("-u", login)
		}
	}
	for _, proxy := range a.Values("--proxy") {
		t.add("--proxy", proxy)
	}
	raw, hasRaw := a.last("--raw")
	switch {
	case hasRaw:
		t.add("--data-raw", raw)
	case a.Has("-I --ignore-stdin"):
	case inv.Stdin != nil:
		t.add("--data-raw", *inv.Stdin)
	case !t.opts.Has("--data-urlencode -d"):
		t.add("-d", unknown("")) // Without a terminal, as under an agent, HTTPie posts whatever its input holds.
	}
	return []transfer{t, shifted}
}

// isMethod reports whether HTTPie takes its first operand for a method. A computed one is a method if an address
// follows it.
func isMethod(first, second Word) bool {
	if first.Text == Hole {
		before, _, _ := strings.Cut(second.Guess(), "/")
		return !strings.Contains(first.Guess(), "/") &&
			(text.Among(before, "http: https:") || !strings.ContainsAny(before, ":=@"))
	}
	return !strings.ContainsFunc(first.Text, func(r rune) bool { return !unicode.IsLetter(r) })
}

// addItem reads one of HTTPie's request items. Its first separator says whether it is a header, a query or a field.
func (t *transfer) addItem(item Word, form bool) {
	at := strings.IndexAny(item.Text, `:=@;\`+Hole)
	if at <= 0 || item.Splits || !form && strings.Contains(item.Text[:at], "[") {
		t.add("-d", unknown(""))
		return
	}
	name, rest := item.Text[:at], item.From(at)
	named := func(separator string, skip int) Word { return join([]Word{{Text: name}, rest.From(skip)}, separator) }
	switch r := rest.Text; {
	case strings.Contains(r, `\`), strings.HasPrefix(r, "=@"), strings.HasPrefix(r, "==@"), strings.HasPrefix(r, ":=@"),
		strings.HasPrefix(r, ":@"):
		t.add("-d", unknown(""))
		t.add("--url-query", unknown(""))
	case strings.HasPrefix(r, "=="):
		t.add("--url-query", named("=", 2))
	case strings.HasPrefix(r, ":=") && (strings.Trim(r[2:], "0123456789.") == "" || text.Among(r[2:], "true false")):
		t.add("--data-urlencode", named("=", 2))
	case r[0] == '=':
		t.add("--data-urlencode", named("=", 1))
	case r[0] == ':' && !strings.HasPrefix(r, ":="):
		t.add("-H", named(": ", 1))
	default:
		t.add("-d", unknown(""))
	}
}
