//go:build unix

package main

import (
	"strings"
	"testing"
)

func TestStatusInAJoinedHomeSaysWhatDeniesSpending(t *testing.T) {
	config := strings.Replace(teamConfig, `ann = { `, `ann = { projects = ["/on/a/members/machine"], `, 1)
	tt := newTeam(t, config)
	ann := tt.member(tt.start().url, "ann")
	if out := ann.run("vaduno-hook", "status"); strings.Contains(out, "Warning") ||
		!strings.Contains(out, "20.00 remaining") {
		t.Errorf("with a sound config: %s", out)
	}

	// Either config may be the invalid one: the member's own, or the server's.
	for broken, valid := range map[home]string{ann: "", tt.home: config} {
		broken.configure("oops = 1\n")
		for _, want := range []string{"CONFIG_INVALID", "oops", "last valid limits", "20.00"} {
			ann.refused(want, "vaduno-hook", "status")
		}
		ann.refused(`"last_valid":true`, "vaduno-hook", "status", "--json")
		ann.refused("oops", "vaduno-hook", "status", "--stack", ann.dir)
		wantText(t, ann.run("vaduno-hook", "status", "--line"), "vaduno: blocked")
		broken.configure(valid)
	}

	tt.configure(strings.Replace(config, "lab = { ", "lab = { valid_until = 2020-01-01, ", 1))
	ann.pay("a", "1", "POLICY_EXPIRED")
	wantText(t, ann.run("vaduno-hook", "status"), "Spending is denied for workspace:lab: POLICY_EXPIRED",
		"nothing available")
	wantText(t, ann.run("vaduno-hook", "status", "--line"), "vaduno: blocked")
}
