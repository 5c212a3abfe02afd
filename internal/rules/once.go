package rules

import (
	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
	"github.com/vaduno/vaduno-hook/internal/meter/paidhosts"
)

// Once describes a program that is billed by use, for a rule that asks once for each project.
type Once struct {
	// Hosts are those that the program calls unless it is told otherwise. With none, the meter is never taken to see
	// it.
	Hosts []string `json:",omitzero"`
	// Client says what the program needs to find the meter: "node", "python", or "proxy" for HTTPS_PROXY alone.
	Client string `json:",omitzero"`
}

func readOnce(n *node) *Once {
	once := &Once{}
	if n.IsBool() {
		if !n.Bool() {
			return nil
		}
		return once
	}
	n.Read(tomldoc.Fields{
		"client": func(n *node) { once.Client = n.OneOf("node", "python", "proxy") },
		"hosts": func(n *node) {
			once.Hosts = patterns(n, func(n *node, host string) {
				if paidhosts.Domain(host) != host {
					n.Fail(`%q is not a host: write one in lower case, as in "api.openai.com"`, host)
				}
			})
		},
	})
	if once.Hosts == nil || once.Client == "" {
		n.Fail("needs both hosts and client, or write ask_once = true")
	}
	return once
}

// checkQuestions checks ask_once and ask_repeats. A rule that asks once then gets a question, so that [estimates] can
// silence it.
func (r *Rule) checkQuestions(n *node) {
	refuse := refuser(n)
	refuse(r.AskRepeats && !r.Prices(), "ask_repeats",
		"goes only with a payment: add amount, amount_minor or on_unknown")
	if r.Once == nil {
		return
	}
	refuse(r.OnCall() || r.APIs != nil, "ask_once", "goes only with command or http, in a shell call")
	refuse(len(r.Values) > 0 || r.Prices() || r.Ask != "" || r.Deny != "" || r.Free, "ask_once",
		"a rule that asks once has no other effect: move the others to a rule of their own")
	r.Ask = "it is billed by use"
}
