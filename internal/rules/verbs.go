package rules

import (
	"maps"
	"slices"
	"strings"
)

func checkVerb(n *node, phrase string) {
	if strings.Contains(" "+phrase, " -") || strings.ContainsAny(phrase, `|&;<>$"',`) {
		n.Fail(
			`write only subcommand words, as in ["create", "disks resize"]: options go under free_with, flags or switches`,
		)
	}
}

func (r *Rule) checkVerbs(n *node) {
	refuse := refuser(n)
	refuse(r.Commands == nil, "verbs", "goes only with command")
	refuse(r.Commands == nil, "free_with", "goes only with command")
	refuse(r.Verbs == nil, "except", "goes only with verbs")
}

// checkFreeOption checks an item of free_with, which may be an option with its value, as in --dry-run=client.
func checkFreeOption(n *node, spelling string) {
	option, _, _ := strings.Cut(spelling, "=")
	checkOption(n, option)
}

// start gives the rule that a table starts from: a copy of the earlier one that its key "like" names, or an empty one.
func start(table *node, earlier []*Rule) *Rule {
	r := Rule{Values: map[string]string{}}
	like := table.Get("like")
	if like != nil {
		i := slices.IndexFunc(earlier, func(r *Rule) bool { return r.Name == like.Text() })
		if i >= 0 {
			r = *earlier[i]
			r.Name, r.Values = "", maps.Clone(r.Values)
		} else {
			like.Fail("no rule above this one in the file has that name")
		}
	}
	r.Valued = map[string][]string{}
	return &r
}
