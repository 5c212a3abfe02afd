package shell

import (
	"slices"
	"strings"
	"unicode"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// This file reports wget and HTTPie as the curl options that send the same request, so that rules need know only one client.

// transfers gives what the invocation sends, if its program is an HTTP client.
func (inv Invocation) transfers() []transfer {
	switch strings.ToLower(inv.Program) {
	case "curl":
		return readCurl(inv.Args)
	case "wget":
		return []transfer{readWget(inv.Args)}
	case "http", "https", "xh", "xhs":
		return []transfer{readHTTPie(inv)}
	}
	return nil
}

func (t *transfer) add(option string, value Word) {
	t.opts.Options = append(t.opts.Options, Option{option, value})
}

// wgetValued lists the common options of wget that take a value. The value of any other is read as one more address.
const wgetValued = "-a -A -B -D -e -i -I -l -o -O -P -Q -R -t -T -U -w -X --post-data --post-file --body-data --body-file " +
	"--method --header --user --http-user --tries --execute --config --input-file --output-document --output-file " +
	"--directory-prefix --user-agent --referer --password --http-password --timeout"

// readWget reads wget's arguments. A long option may be abbreviated, and the last of each kind counts.
func readWget(args []Word) transfer {
	args = slices.Clone(args)
	for i, w := range args {
		if written, _, _ := w.cut(); strings.HasPrefix(written, "--") && len(written) > len("--") {
			if names := completions(written, wgetValued); len(names) == 1 {
				args[i].Text = names[0] + w.Text[len(written):]
			}
		}
	}
	a := ReadArgs(args, wgetValued)
	t := transfer{urls: a.Operands}
	t.add("-g", Word{})
	for _, o := range a.Options {
		if o.Name == "--header" {
			t.add("-H", o.Value)
		} else if strings.Contains(o.Name, Hole) {
			t.add(Hole, Word{})
		}
	}
	if data, ok := a.last("--post-data --body-data"); ok {
		t.add("--data-raw", data)
	}
	if a.Has("--post-file --body-file") || a.Has("--post-data") && a.Has("--body-data") {
		t.add("-d", unknown(""))
	}
	if method, ok := a.last("--method"); ok && !a.Has("--post-data --post-file") {
		t.add("-X", method)
	}
	if user, ok := a.last("--user --http-user"); ok {
		t.add("-u", join([]Word{user, {Text: ":"}}, ""))
	}
	sends := t.opts.Has("--data-raw -d -X")
	if a.Has("--config") || slices.ContainsFunc(a.Values("-e --execute"), setsRequest) {
		t.add(Hole, Word{})
	}
	if a.Has("-i --input-file") && sends {
		t.urls = append(t.urls, unknown(""))
	}
	if tries, _ := a.last("-t --tries"); sends && tries.Text != "1" {
		t.repeats = "wget sends it again after a network error, unless it is given --tries=1"
	}
	return t
}

// setsRequest reports whether a command of a wgetrc file may change a request's method, body or login.
func setsRequest(command Word) bool {
	name, _, _ := strings.Cut(strings.ToLower(command.Text), "=")
	return slices.ContainsFunc([]string{"post", "body", "method", "header", "user", "input", Hole}, func(part string) bool {
		return strings.Contains(name, part)
	})
}

const httpieValued = "-a -A -o -p -P -s --auth --auth-type --output --print --history-print --style --pretty --raw --boundary " +
	"--session --session-read-only --proxy --verify --cert --cert-key --cert-key-pass --ssl --ciphers --timeout --max-redirects " +
	"--max-headers --format-options --response-charset --response-mime --default-scheme"

// readHTTPie reads the arguments of HTTPie, and of xh, which copies them: [METHOD] URL [ITEM...].
func readHTTPie(inv Invocation) (t transfer) {
	a := ReadArgs(inv.Args, httpieValued)
	words := a.Operands
	if len(words) == 0 || a.Has("--offline --help --version") {
		return t
	}
	t.add("-g", Word{})
	if len(words) > 1 && isMethod(words[0], words[1]) {
		t.add("-X", words[0])
		words = words[1:]
	}
	t.urls = []Word{words[0]}
	for _, item := range words[1:] {
		t.addItem(item, a.Has("-f --form --multipart"))
	}
	if login, ok := a.last("-a --auth"); ok {
		if kind, _ := a.last("-A --auth-type"); kind.Text == "bearer" {
			t.add("--oauth2-bearer", login)
		} else {
			t.add("-u", login)
		}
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
	return t
}

// isMethod reports whether HTTPie takes its first operand for a method. A computed one is a method if an address follows it.
func isMethod(first, second Word) bool {
	if first.Text == Hole {
		before, _, _ := strings.Cut(second.Guess(), "/")
		return !strings.Contains(first.Guess(), "/") && (text.Among(before, "http: https:") || !strings.ContainsAny(before, ":=@"))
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
	case strings.Contains(r, `\`), strings.HasPrefix(r, "=@"), strings.HasPrefix(r, "==@"), strings.HasPrefix(r, ":=@"), strings.HasPrefix(r, ":@"):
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
