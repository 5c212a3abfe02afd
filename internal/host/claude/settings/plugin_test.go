package settings

import (
	"slices"
	"testing"
)

func TestThePluginHasTheEventsOfInit(t *testing.T) {
	v := Read("../../../../plugin/hooks/hooks.json")
	if missing := v.MissingEvents(true); v.Void != nil || missing != nil || len(v.Hooks) != len(events()) {
		t.Fatalf("%v; %d entries; missing %v", v.Void, len(v.Hooks), missing)
	}
	for _, e := range entriesOf(v.root, func(string) bool { return true }) {
		h := hookOf(e)
		gate := slices.ContainsFunc(events(), func(e event) bool { return e.name == h.Event && e.gate })
		if _, blocks := simpleCommand(h.Command); len(h.Flaws) > 0 || blocks != gate || (e.hook.member("onFailure") != nil) != gate {
			t.Errorf("%s: %s: %v", h.Event, e.hook.raw, h.Flaws)
		}
	}
}
