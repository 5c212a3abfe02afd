package predict

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/rules/script"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Code judges a call to an API in the code that an invocation runs.
func (m *Meter) Code(inv *shell.Invocation, code script.Code, call script.Call) Verdict {
	if m == nil {
		return Verdict{}
	}
	source, hosts := strings.ToLower(code.Text), slices.Clone(call.Hosts)
	for _, setting := range settingsOf(inv) {
		name, value := setting[0], setting[1]
		if call.Import > 0 && script.Redirects(call.API, name, value) {
			hosts = append(hosts, script.Host(value))
		}
		if resells(name, value) && text.Among(call.API, "Anthropic Gemini") {
			return Verdict{}
		}
	}
	if holdsAny(source, goesElsewhere) || !m.opensAll(hosts) {
		return Verdict{}
	}
	c, seen := client{}, m.caught(inv, hosts)
	if !seen {
		c, seen = clientOf(inv, code.Language, source)
	}
	if !seen {
		return Verdict{}
	}
	c.hosts = hosts
	if call.Listed { // The rules that open such a host know these very calls.
		return m.follow(inv, c)
	}
	return m.priced(m.follow(inv, c), c.hosts...)
}

// settingsOf gives the variables that may choose a client's host: the invocation's own, and those of a .env file in its folder.
func settingsOf(inv *shell.Invocation) (settings [][2]string) {
	steps := inv.Steps()
	chooses := func(name string) bool { return holdsAny(name, "_USE_ URL BASE") }
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); chooses(name) {
			settings = append(settings, [2]string{name, variable(steps, name)})
		}
	}
	for _, step := range steps {
		if chooses(step.Name) {
			settings = append(settings, [2]string{step.Name, step.Value.Text})
		}
	}
	file, _ := disk.Head(filepath.Join(expand(inv.Dir.Text), ".env"), maxDotEnv)
	for line := range strings.Lines(string(text.Decode(file))) {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		if words := strings.Fields(value); chooses(name) && !strings.HasPrefix(name, "#") && len(words) > 0 {
			settings = append(settings, [2]string{strings.TrimSpace(name), strings.Trim(words[0], `"'`)})
		}
	}
	return settings
}

const maxDotEnv = 64 << 10

// goesElsewhere holds the signs of code that chooses its own proxy, or that uses a reseller's cloud.
// Not even the catch sees that.
const goesElsewhere = "proxy proxies vertexai anthropicvertex anthropic-sdk-go/vertex bedrock anthropicfoundry"

// clientOf says what the code's client needs where there is no catch, and reports whether the variables reach it.
func clientOf(inv *shell.Invocation, language, source string) (c client, seen bool) {
	switch language {
	case "python":
		c.preloaded = holdsAny(source, pythonPreloaded)
		isolated := slices.ContainsFunc(inv.Args, func(w shell.Word) bool {
			return strings.HasPrefix(w.Text, "-") && !strings.HasPrefix(w.Text, "--") && strings.ContainsAny(w.Text, "IES")
		})
		return c, !holdsAny(source, pythonUncaught) && (!c.preloaded || !isolated)
	case "javascript":
		first, _, _ := strings.Cut(source, "\n")
		otherRuntime := text.Among(inv.Program, "bun deno") || strings.HasPrefix(first, "#!") && holdsAny(first, "bun deno")
		return client{node: true}, !otherRuntime && !holdsAny(source, nodeUncaught)
	case "go":
		return c, !holdsAny(source, goUncaught)
	}
	return c, false
}

// Signs, in lower case, of clients that ignore HTTPS_PROXY. The preload for Python reaches those in pythonPreloaded.
const (
	pythonPreloaded = "aiohttp http.client httpsconnection urllib3"
	pythonUncaught  = "trust_env tornado twisted httptransport( httpcore _connection( socket.socket environ.clear"
	nodeUncaught    = "net.connect net.socket createconnection"
	goUncaught      = "http.transport{ fasthttp tls.dial"
)

func holdsAny(source, list string) bool {
	return slices.ContainsFunc(strings.Fields(list), func(sign string) bool { return strings.Contains(source, sign) })
}
