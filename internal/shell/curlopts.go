package shell

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/text"
)

// curlValued lists every option of curl that takes a value.
const curlValued = "-A -b -c -C -d -D -e -E -F -H -K -m -o -P -Q -r -t -T -u -U -w -x -X -y -Y -z " +
	"--data --data-ascii --data-binary --data-raw --data-urlencode --json --form --form-string --header --request " +
	"--request-target --url --url-query --user --upload-file --config --retry --retry-delay --retry-max-time " +
	"--output --output-dir --write-out --dump-header --user-agent --referer --cookie --cookie-jar --max-time " +
	"--connect-timeout --max-redirs --max-filesize --limit-rate --rate --range --continue-at --time-cond " +
	"--proxy --proxy-user --proxy-header --noproxy --preproxy --socks4 --socks5 --socks5-hostname --resolve " +
	"--connect-to " +
	"--interface --unix-socket --abstract-unix-socket --dns-servers --doh-url --cacert --capath --cert --cert-type " +
	"--key --key-type --pass --ciphers --pinnedpubkey --tls-max --proto --proto-default --proto-redir --netrc-file " +
	"--oauth2-bearer --aws-sigv4 --trace --trace-ascii --stderr --speed-limit --speed-time --keepalive-time " +
	"--parallel-max --etag-save --etag-compare --variable --alt-svc --create-file-mode --crlfile --curves " +
	"--delegation " +
	"--dns-interface --dns-ipv4-addr --dns-ipv6-addr --ech --egd-file --engine --expect100-timeout --ftp-account " +
	"--ftp-alternative-to-user --ftp-method --ftp-port --ftp-ssl-ccc-mode --happy-eyeballs-timeout-ms " +
	"--haproxy-clientip " +
	"--hostpubmd5 --hostpubsha256 --hsts --ip-tos --ipfs-gateway --keepalive-cnt --krb --libcurl --local-port " +
	"--login-options --mail-auth --mail-from --mail-rcpt --proxy-cacert --proxy-capath --proxy-cert " +
	"--proxy-cert-type " +
	"--proxy-ciphers --proxy-crlfile --proxy-key --proxy-key-type --proxy-pass --proxy-pinnedpubkey " +
	"--proxy-service-name " +
	"--proxy-tls13-ciphers --proxy-tlsauthtype --proxy-tlspassword --proxy-tlsuser --proxy1.0 --pubkey --quote " +
	"--random-file " +
	"--sasl-authzid --service-name --socks4a --socks5-gssapi-service --telnet-option --tftp-blksize --tls13-ciphers " +
	"--tlsauthtype --tlspassword --tlsuser --trace-config --vlan-priority"

const (
	// curlLogins choose how curl logs in.
	curlLogins = "--basic --digest --ntlm --negotiate --anyauth"
	// curlSwitches take no value. They are those that change a request, and those whose name starts another option's.
	curlSwitches = "--get --head --globoff --next --netrc --crlf --parallel --socks5-gssapi --ftp-ssl --ftp-ssl-ccc " +
		curlLogins
)

// curlOption gives the full name of a long option. Older versions of curl take any case, and any unambiguous start of
// a name. The name is a Hole if versions may differ on what it stands for.
func curlOption(written string) string {
	name := strings.ToLower(written)
	prefix := ""
	for _, p := range [...]string{"--no-", "--expand-"} {
		rest, ok := strings.CutPrefix(name, p)
		if ok {
			prefix, name = p[1:len(p)-1], "--"+rest
		}
	}
	found := completions(name, curlValued+" "+curlSwitches)
	switch {
	case len(found) == 0:
		return written
	case len(found) > 1:
		return "--" + Hole
	case prefix == "-no":
		return "--no" + found[0][1:]
	}
	return found[0]
}

// readCurl splits curl's arguments into its transfers. Each long option gets its full name.
func readCurl(args []Word) []transfer {
	all := []transfer{{}}
	for len(args) > 0 {
		t := &all[len(all)-1]
		if args[0].Text == "--" {
			t.urls = append(t.urls, args[1:]...)
			break
		}
		if !isOption(args[0]) {
			t.urls, args = append(t.urls, args[0]), args[1:]
			continue
		}
		next := slices.Clone(args[:min(len(args), 2)])
		written, _, _ := next[0].Cut()
		if strings.HasPrefix(written, "--") {
			next[0].Text = curlOption(written) + next[0].Text[len(written):]
		}
		n := len(t.opts.Options)
		args = args[len(next)-len(t.opts.readOption(next, curlValued)):]
		read := t.opts.Options[n:]
		before, _, ok := strings.Cut(read[0].Value.Text, "{{")
		if ok && strings.HasPrefix(written, "--expand-") {
			read[0].Value.Text = before + Hole
		}
		if (Args{Options: read}).Has("--next -:") {
			all = append(all, transfer{})
		}
	}
	return all
}

// on reports whether a switch is given, and is not taken back by a later --no- form.
func (t transfer) on(short, long string) (on bool) {
	for _, o := range t.opts.Options {
		if o.Name == short || o.Name == long {
			on = true
		} else if strings.HasPrefix(o.Name, "--no-") && o.Name[len("--no"):] == long[1:] {
			on = false
		}
	}
	return on
}

// bearer adds the header that --oauth2-bearer sends. It replaces the login of -u, and yields to a header that is
// written out.
func (t transfer) bearer(headers []Word) []Word {
	token, ok := t.opts.last("--oauth2-bearer")
	if !ok || slices.ContainsFunc(headers, func(w Word) bool {
		return strings.HasPrefix(strings.ToLower(w.Text), "authorization:")
	}) {
		return headers
	}
	if slices.ContainsFunc(t.opts.Options, func(o Option) bool {
		return text.Among(strings.Replace(o.Name, "--no-", "--", 1), curlLogins+" --aws-sigv4")
	}) {
		token = unknown("") // The server's answer decides which login is used.
	}
	return append(headers, join([]Word{{Text: "Authorization: Bearer"}, token}, " "))
}
