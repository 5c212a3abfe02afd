package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// maxURLs bounds the requests of one transfer. Any further ones are represented by one that may go anywhere.
const maxURLs = 256

// A transfer is the options and addresses that curl reads up to --next.
type transfer struct {
	opts    Args
	urls    []Word
	repeats string // why the client may send a request again unasked
}

// ProxyOption names the option, if any, with which a client may send its requests past the proxy in its environment.
// It gives [Hole] if there is none written out, but a config file or a computed option may be one.
func (inv Invocation) ProxyOption() (name string) {
	const options = "-x --proxy --proxy1.0 --noproxy --no-proxy --preproxy --socks4 --socks4a --socks5 " +
		"--socks5-hostname --unix-socket --abstract-unix-socket --connect-to"
	for _, t := range inv.transfers() {
		for _, o := range t.opts.Options {
			if text.Among(o.Name, options) {
				return o.Name
			}
			if text.Among(o.Name, "-K --config") || strings.Contains(o.Name, Hole) {
				name = Hole
			}
		}
		if slices.ContainsFunc(t.urls, func(w Word) bool { return w.Text == Hole && strings.HasPrefix(w.Hint, "-") }) {
			name = Hole
		}
	}
	return name
}

func (t transfer) requests(out []request.Request, inv Invocation) []request.Request {
	base := request.Request{Repeats: cmp.Or(inv.Repeats, t.repeats), Doubt: inv.Doubt}
	var data []string
	var method string
	hidden := false // there may be options that we cannot see
	for _, o := range t.opts.Options {
		arg := o.Value.Text
		// An unquoted variable may split into more options. `-u $KEY:` is exempt, because vendors' manuals write it
		// that way and a credential is one word in practice.
		if o.Value.Braced ||
			o.Value.Splits && (!text.Among(o.Name, "-u --user") || strings.Contains(o.Value.Hint, " -")) {
			base.Body.Open, base.Query.Open = true, true
		}
		switch o.Name {
		case "-X", "--request":
			method = strings.ToUpper(arg)
		case "-T", "--upload-file":
			base.Body.Open = true
		case "-d", "--data", "--data-ascii", "--data-binary", "--json", "--data-raw":
			if o.Name != "--data-raw" && strings.HasPrefix(arg, "@") {
				arg = Hole
				if isStdin(o.Value.From(1)) && inv.Stdin != nil {
					arg = strings.TrimSpace(inv.Stdin.Text)
				}
			}
			if o.Name != "--json" && len(data) > 0 {
				data = append(data, "&")
			}
			data = append(data, arg)
		case "--data-urlencode", "-F", "--form", "--form-string":
			addEncoded(&base.Body, o)
		case "--url-query":
			addEncoded(&base.Query, o)
		case "-H", "--header":
			base.Headers = append(base.Headers, o.Value)
		case "-u", "--user":
			base.User = o.Value
		case "--url":
			t.urls = append(t.urls, o.Value)
		case "--retry":
			if arg != "0" {
				base.Repeats = cmp.Or(base.Repeats, "curl --retry may send it again")
			}
		case "-K", "--config":
			hidden = true
			if inv.Stdin != nil || o.Value.Hint != "" || len(t.urls) == 0 {
				t.urls = append(t.urls, unknown(""))
			}
		default:
			hidden = hidden || strings.Contains(o.Name, Hole)
		}
	}
	base.Headers = t.bearer(base.Headers)
	if len(data) > 0 {
		base.Body.AddBody(strings.Join(data, ""))
	}
	implied, hasData := "", len(data) > 0 || t.opts.Has("--data-urlencode")
	inQuery := hasData && t.on("-G", "--get")
	if inQuery {
		base.Query.AddAll(base.Body)
		base.Body = request.Fields{Open: t.opts.Has("-F --form --form-string -T --upload-file")}
	}
	switch {
	case t.opts.Has("-T --upload-file"):
		implied = "PUT"
	case t.opts.Has("-F --form --form-string"), hasData && !inQuery: // -G moves only data, never a form.
		implied = "POST"
	case t.on("-I", "--head"):
		implied = "HEAD"
	}
	// If an address is written out, a wholly computed word more likely holds options than a second address.
	if slices.ContainsFunc(t.urls, func(w Word) bool { return !strings.HasPrefix(w.Text, Hole) }) {
		t.urls = slices.DeleteFunc(t.urls, func(w Word) bool {
			hidden = hidden || w.Text == Hole
			return w.Text == Hole && !strings.Contains(w.Hint, "://")
		})
	}
	hidden = hidden || slices.ContainsFunc(t.urls, func(w Word) bool {
		return w.Text == Hole && (w.Splits && len(t.urls) > 1 || strings.Contains(" "+w.Hint, " -"))
	})
	if hidden {
		implied = Hole
		base.Doubt = cmp.Or(base.Doubt, "some of "+inv.Program+"'s options are computed, unknown or in a file")
	}
	base.Method = cmp.Or(method, implied, "GET")
	if len(t.urls) > maxURLs {
		t.urls = append(t.urls[:maxURLs], unknown(""))
		base.Repeats = cmp.Or(base.Repeats, inv.Program+" is given too many addresses")
	}
	for _, url := range t.urls {
		r := t.request(base, url)
		r.Index = len(out)
		out = append(out, r)
	}
	return out
}

func (t transfer) request(r request.Request, url Word) request.Request {
	if !t.on("-g", "--globoff") {
		text := withoutSets(url.Text)
		if text != url.Text {
			url = Word{Text: text, Hint: url.Hint}
			r.Repeats = cmp.Or(r.Repeats, "curl expands the address into several")
		}
	}
	u := request.SplitURL(url.Text)
	target, ok := t.opts.last("--request-target")
	if ok {
		other := request.SplitURL("host/" + target.Text)
		u.Path, u.Query = other.Path, other.Query
	}
	r.URL, r.Host, r.Path = Word{Text: u.Clean, Splits: url.Splits, Hint: url.Hint}, u.Host, u.Path
	r.User.Text = cmp.Or(r.User.Text, u.User)
	var query request.Fields
	query.AddForm(u.Query)
	query.AddAll(r.Query)
	r.Query = query
	if r.Doubt != "" {
		r.Suspect(r.Doubt)
	}
	return r
}

// withoutSets puts a Hole for each of curl's {a,b} sets and [1-5] ranges.
func withoutSets(url string) string {
	var b strings.Builder
	for {
		open := strings.IndexAny(url, "{[")
		if open < 0 {
			break
		}
		length := strings.IndexAny(url[open:], "}]") + 1
		if length == 0 {
			break
		}
		set := url[open : open+length]
		if set[0] == '{' || strings.Contains(set, "-") {
			set = Hole
		}
		b.WriteString(url[:open] + set)
		url = url[open+length:]
	}
	return b.String() + url
}

// addEncoded adds a field whose value curl encodes, so that a computed value cannot become another field.
func addEncoded(f *request.Fields, o Option) {
	arg := o.Value.Text
	i := strings.IndexByte(arg, '=')
	if i < 0 {
		i = strings.IndexByte(arg, '@')
	}
	if i <= 0 || arg[0] == '+' {
		f.Open = true
		return
	}
	value := arg[i+1:]
	if arg[i] == '@' {
		value = Hole
	}
	if text.Among(o.Name, "-F --form") {
		value, _, _ = strings.Cut(value, ";")
		if strings.IndexAny(value, `@<"`) == 0 {
			value = Hole
		}
	}
	// The name is sent as it is written.
	f.Open = f.Open || strings.Contains(arg[:i], "&")
	f.Add(request.PercentDecode(arg[:i]), Word{Text: value})
}
