//go:build unix

package main

import "testing"

func TestCallsWithoutIDsArePairedInATeam(t *testing.T) {
	tt := newTeam(t, teamConfig)
	ann := tt.member(tt.start().url, "ann")
	event := func(name string) string {
		return ann.feed(`{"hook_event_name":"`+name+
			`","session_id":"s","tool_name":"pay","tool_input":{"amount":"7","to":"shop.example"}}`,
			"hook", "--host", "gemini")
	}
	wantText(t, event("BeforeTool")+event("BeforeTool"), "{}{}")
	wantText(t, event("BeforeTool"), "BUDGET_EXCEEDED")
	event("AfterTool")
	wantText(t, ann.run("vaduno-hook", "status"), "7.00 spent, 7.00 held")
	event("AfterTool")
	wantText(t, ann.run("vaduno-hook", "status"), "14.00 spent, 0.00 held")
}
