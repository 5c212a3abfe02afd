// Package predict tells, before a shell line runs, which of its requests a meter will see.
//
// It answers yes only where it has reason to. A wrong no costs a question or a payment held twice, while a wrong yes lets
// a script spend with neither a question nor a cap.
package predict

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/meter/paidhosts"
	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// Meter is how one call stands to the meter of a home. Its functions are called only for a line that may spend.
// A nil Meter sees nothing.
type Meter struct {
	// Home, Agent and Workspace are the hook's own.
	Home, Agent, Workspace string
	// On reports whether the call's shell starts under the meter.
	On func() bool
	// Catch gives the kind of run that the call's shell is under, if any, and whether a new run would have the catch.
	Catch func() (kind string, inNewRun bool)
	// Sandboxed reports whether the shell is kept from every meter, even one that the line starts.
	Sandboxed func() bool
	Hosts     func() paidhosts.Hosts
	// Protected says that a line may not take a paid call out from under the meter.
	Protected bool
	// Unmeterable names the call's host if its sessions cannot be metered, except by starting it under a run.
	Unmeterable string

	// SeesPayments is set by the rules if the meter will also see every payment that they found.
	SeesPayments bool
}

// Outcome is what becomes of a request.
type Outcome int

const (
	// Unseen is a request that no meter would price, or of which we cannot tell.
	Unseen Outcome = iota
	// Unmetered is a request that a meter would price if one were on.
	Unmetered
	// Seen is a request that the meter will price.
	Seen
	// Evaded is a request that the meter would price if the line did not take it away.
	Evaded
)

// Verdict is a [Outcome], and for Evaded a clause that says how, such as "it unsets HTTPS_PROXY".
type Verdict struct {
	Outcome
	How string
}

// Refusal words why protect refuses a verdict on a call to an API, and is empty if it does not.
func (m *Meter) Refusal(v Verdict, api string) string {
	if v.Outcome != Evaded || !m.Protected {
		return ""
	}
	return "it takes a call to " + api + " out from under the meter, because " + v.How
}

// Request judges one request of curl. Other clients are taken to be unseen.
func (m *Meter) Request(inv *shell.Invocation, r request.Request) Verdict {
	if m == nil || !strings.EqualFold(inv.Program, "curl") || strings.Contains(r.Host, shell.Hole) || !m.Hosts().Opens(r.Host) {
		return Verdict{}
	}
	v := m.follow(inv, client{hosts: []string{r.Host}})
	switch option := inv.ProxyOption(); {
	case v.Outcome == Evaded:
	case v.Outcome == Seen && option != "":
		return Verdict{Evaded, "it gives curl " + option}
	case option != "", !strings.HasPrefix(strings.ToLower(r.URL.Text), "https://"), shell.ReadArgs(inv.Args, "").Has("-K --config"),
		slices.ContainsFunc(inv.Args, func(w shell.Word) bool { return strings.HasPrefix(w.Guess(), "-") && w.Text == shell.Hole }):
		return Verdict{}
	}
	return v
}

// Unruled is [Meter.Request] for a request that no rule knows.
func (m *Meter) Unruled(inv *shell.Invocation, r request.Request) Verdict {
	return m.priced(m.Request(inv, r), r.Host)
}

// priced takes back a yes unless every host is a provider's. At any other host the meter counts only what a rule matches.
func (m *Meter) priced(v Verdict, hosts ...string) Verdict {
	ruledOnly := func(host string) bool {
		_, itself := m.Hosts().Provider(host)
		_, below := m.Hosts().Provider("any." + host)
		return !itself && !below
	}
	if v.Outcome == Unseen || v.Outcome != Evaded && slices.ContainsFunc(hosts, ruledOnly) {
		return Verdict{}
	}
	return v
}

// Inherits reports whether a program gets the meter's variables as they are.
func (m *Meter) Inherits(inv *shell.Invocation) bool {
	return m != nil && m.follow(inv, client{}).Outcome == Seen
}

// opensAll reports whether there are hosts, and the meter prices each.
// For a name such as openai.azure.com, it is enough that it prices the hosts below.
func (m *Meter) opensAll(hosts []string) bool {
	h := m.Hosts()
	for _, host := range hosts {
		passed := slices.ContainsFunc(h.Pass, func(pattern string) bool {
			matches, _ := path.Match(pattern, host)
			return matches
		})
		if passed || !h.Opens(host) && !h.Opens("any."+host) {
			return false
		}
	}
	return len(hosts) > 0
}

// client is a program that sends requests to some hosts.
type client struct {
	hosts []string
	// node says that it needs the preload in NODE_OPTIONS, and preloaded that it needs the one in PYTHONPATH.
	node, preloaded bool
}

// caught reports whether the catch will see an invocation connect to some hosts, whatever its client is.
// A gateway that the config names is not sure to be on port 443, which is the only one that the catch watches.
func (m *Meter) caught(inv *shell.Invocation, hosts []string) bool {
	if m.Catch == nil || slices.ContainsFunc(hosts, m.isGateway) {
		return false
	}
	kind, inNewRun := m.Catch()
	if kind != "" { // A run inside another has the outer one's catch, or none.
		return kind == meterctl.Caught
	}
	steps := inv.Steps()
	i := slices.IndexFunc(steps, func(step shell.Step) bool { return step.Kind == shell.Meters })
	return inNewRun && i >= 0 && !steps[i].Options.Has("--no-catch -no-catch")
}

func (m *Meter) isGateway(host string) bool {
	provider, found := m.Hosts().Provider(host)
	return found && provider.ID == ""
}

// follow walks from the start of the line to an invocation, and says whether the client is under the meter by then.
func (m *Meter) follow(inv *shell.Invocation, c client) Verdict {
	v := Verdict{Outcome: Unmetered}
	if m.On() {
		v.Outcome = Seen
	}
	steps := inv.Steps()
	for i, step := range steps {
		switch {
		case step.Kind == shell.Leaves:
			v.Outcome = Unseen
		case step.Kind == shell.Meters:
			// A run inside a meter spends from the enclosing accounts too. One that starts afresh must name them itself.
			if m.OtherRun(step.Options, steps[:i], inv.Dir.Text) != "" {
				v.Outcome = Unseen
			} else if v.Outcome != Seen && m.namesAccounts(step.Options) && !slices.ContainsFunc(steps[:i], elsewhere) {
				v.Outcome = Seen
			}
		case v.Outcome != Seen:
		case c.evadedBy(step) != "" && !m.Sandboxed():
			return Verdict{Evaded, c.evadedBy(step)}
		case c.preloaded && step.Kind != shell.Extends && step.Name == "PYTHONPATH":
			v.Outcome = Unseen
		}
	}
	if v.Outcome != Unseen && m.Sandboxed() {
		return Verdict{}
	}
	return v
}

// elsewhere reports whether a step leads to another machine or container, where the same path is another home.
func elsewhere(step shell.Step) bool {
	return step.Kind == shell.Leaves && text.Among(step.Name, "ssh docker podman kubectl")
}

// evadedBy says how a step takes the client out from under the meter, and is empty if it does not.
func (c client) evadedBy(step shell.Step) string {
	const all = "HTTPS_PROXY https_proxy SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE " + meterctl.AddressVariable + " " + meterctl.HomeVariable
	switch name := step.Name; {
	case step.Kind == shell.Clears:
		return name + " drops the meter's variables"
	case step.Kind == shell.Unsets && strings.Contains(name, shell.Hole):
		return "it unsets a variable whose name is computed"
	case text.Among(name, "NO_PROXY no_proxy"):
		if c.exemptedBy(step) {
			return "it sets " + name + " to a list that may hold that host"
		}
	case c.node && name == "NODE_OPTIONS" && step.Kind != shell.Unsets:
		if step.Kind == shell.Sets {
			return `it replaces NODE_OPTIONS. Add to it, as in NODE_OPTIONS="$NODE_OPTIONS --flag"`
		}
	case !text.Among(name, all) && (!c.node || !text.Among(name, "NODE_OPTIONS NODE_EXTRA_CA_CERTS NODE_USE_ENV_PROXY")):
	case step.Kind == shell.Unsets:
		return "it unsets " + name
	case step.Kind == shell.Sets || step.Value.Text != shell.Hole:
		return "it sets " + name
	}
	return ""
}

// exemptedBy reports whether a new value of NO_PROXY may hold one of the client's hosts. Clients differ in how they
// match an entry, so any entry that ends a host's name counts.
func (c client) exemptedBy(step shell.Step) bool {
	list := step.Value.Text
	if step.Kind == shell.Extends {
		list = strings.Replace(list, shell.Hole, "", 1)
	}
	for entry := range strings.FieldsFuncSeq(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' }) {
		name, _, _ := strings.Cut(strings.TrimLeft(entry, "*."), ":")
		covers := func(host string) bool {
			return name != "" && (strings.HasSuffix(host, name) || strings.HasSuffix(name, "."+host))
		}
		if entry == "*" || strings.Contains(entry, shell.Hole) || slices.ContainsFunc(c.hosts, covers) {
			return true
		}
	}
	return false
}

// OtherRun says how a 'vaduno-hook run' in a folder, after some steps, would spend from another home or account
// than the hook's. It is empty if it would not.
func (m *Meter) OtherRun(options shell.Args, steps []shell.Step, dir string) string {
	if slices.ContainsFunc(options.Options, func(o shell.Option) bool { return strings.Contains(o.Name, shell.Hole) }) {
		return "an option that is computed"
	}
	for _, account := range [][2]string{{"agent", m.Agent}, {"workspace", m.Workspace}} {
		if slices.ContainsFunc(values(options, account[0]), func(w shell.Word) bool { return w.Text != account[1] }) {
			return "another --" + account[0]
		}
	}
	user, _ := os.UserHomeDir()
	homes := values(options, "home")
	if homes == nil {
		home := cmp.Or(variable(steps, "VADUNO_HOME"), filepath.Join(cmp.Or(variable(steps, "HOME"), user), ".vaduno"))
		homes = []shell.Word{{Text: home}}
	}
	for _, w := range homes {
		home := expand(w.Text)
		if !filepath.IsAbs(home) {
			home = filepath.Join(expand(dir), home)
		}
		if !disk.Same(filepath.Clean(home), m.Home) {
			return "another home than this session's. Give it --home " + text.Quote(m.Home)
		}
	}
	return ""
}

// expand replaces the ~ by which the shell's reader writes the user's home folder.
func expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		user, _ := os.UserHomeDir()
		return user + rest
	}
	return path
}

func (m *Meter) namesAccounts(options shell.Args) bool {
	return (m.Agent == "" || values(options, "agent") != nil) && (m.Workspace == "" || values(options, "workspace") != nil)
}

func values(options shell.Args, flag string) []shell.Word {
	return options.Values("--" + flag + " -" + flag)
}

// variable gives the value that a variable has after some steps. The shell starts with the variables of this process.
func variable(steps []shell.Step, name string) string {
	for _, step := range slices.Backward(steps) {
		if step.Kind == shell.Clears || step.Kind != shell.Leaves && step.Name == name {
			return step.Value.Text
		}
	}
	return os.Getenv(name)
}
