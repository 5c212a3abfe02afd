package rules

import (
	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
	"github.com/vaduno/vaduno-hook/internal/rules/machines"
)

// machineKeys are the templates of a rule's machine table.
const machineKeys = "machine.type machine.count"

// defaultHours is how long a machine is assumed to run, unless [assume] says otherwise.
const defaultHours = "24"

func (r *Rule) readMachine(n *node) {
	r.Hours = defaultHours
	n.Read(tomldoc.Fields{
		"cloud": func(n *node) { r.Cloud = n.OneOf(machines.Clouds()...) },
		"type":  func(n *node) { r.Values["machine.type"] = filled(n) },
		"count": func(n *node) { r.Values["machine.count"] = filled(n) },
	})
	if r.Cloud == "" || !r.Has("machine.type") {
		n.Fail(`needs a cloud and a type, as in { cloud = "aws", type = "${flags.type}" }`)
	}
}

func (r *Rule) checkMachine(n *node) {
	for _, key := range []string{"amount", "amount_minor", "currency", "quote"} {
		refuser(n)(r.Cloud != "", key, "a machine's price comes from the built-in table: remove this key, or machine")
	}
}

func (f *File) readAssume(n *node) {
	n.Read(tomldoc.Fields{"hours": func(n *node) { f.hours = positive(n).String() }})
}
