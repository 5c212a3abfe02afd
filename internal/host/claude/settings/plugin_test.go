package settings

import (
	"slices"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
)

func TestThePluginHasTheEventsOfInit(t *testing.T) {
	v := Read("../../../../plugin/hooks/hooks.json")
	if missing := v.MissingEvents(true); v.Void != nil || missing != nil || len(v.Hooks) != len(events()) {
		t.Fatalf("%v; %d entries; missing %v", v.Void, len(v.Hooks), missing)
	}
	for _, e := range (hookfile.JSON{}).Entries(v.root, func(string) bool { return true }) {
		h := hookOf(e)
		gate := slices.ContainsFunc(events(), func(e hookfile.Event) bool { return e.Name == h.Event && e.Gate })
		if _, blocks := hookfile.Words(h.Command); len(h.Flaws) > 0 || blocks != gate || (e.Hook.Member("onFailure") != nil) != gate {
			t.Errorf("%s: %s: %v", h.Event, e.Hook.Raw, h.Flaws)
		}
	}
}
