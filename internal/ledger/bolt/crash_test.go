package bolt_test

import (
	"os"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
)

func TestAHeadLeftBehindIsRepaired(t *testing.T) {
	h := usedHome(t)
	older, behind := h.read("ledger.db"), h.read("head")
	check(h.Unfreeze(t.Context()))
	newest := h.read("head")
	h.write("head", behind)
	if check(h.CatchUp(t.Context())); string(h.read("head")) != string(newest) {
		t.Fatalf("the head is %s, want %s", h.read("head"), newest)
	}
	if h.write("ledger.db", older); h.figures() != distrusts {
		t.Fatal("the repaired head accepts the older ledger")
	}
}

// A commit that failed has written its pages, and not the meta page that makes them count.
func TestHydrateDoesNotReviveAFailedCommit(t *testing.T) {
	h := usedHome(t)
	l := layoutOf(h)
	check(h.Unfreeze(t.Context()))
	pages := h.read("ledger.db")[2*l.pageSize:]
	h.become(append(l.file[:2*l.pageSize:2*l.pageSize], pages...), l.head)
	if must(h.store.Hydrate(t.Context(), now, nil)); h.sit("failed commit", 0) < len(exam) {
		t.Fatal("spending is denied")
	}
	h.become(append(make([]byte, 2*l.pageSize), pages...), l.head)
	if must(h.store.Hydrate(t.Context(), now, nil)); h.sit("failed commit, no meta page", 0) > 0 {
		t.Fatal("nothing says whether the commit was made, and spending goes on")
	}
}

func TestABuildKilledAtAnyStepIsFinishedOrClearedAway(t *testing.T) {
	h := usedHome(t)
	old, oldHead := h.read("ledger.db"), h.read("head")
	must(h.store.Hydrate(t.Context(), now, nil))
	built, builtHead := h.read("ledger.db"), h.read("head")
	for step, files := range map[string]map[string][]byte{
		"drafting":           {"ledger.db": old, "head": oldHead, "ledger.db.draft": built[:len(built)/2]},
		"writing the head":   {"ledger.db": old, "head": oldHead, "ledger.db.new": built, ".head.123": builtHead[:9]},
		"head written":       {"ledger.db": old, "head": builtHead, "ledger.db.new": built},
		"old ledger removed": {"head": builtHead, "ledger.db.new": built},
	} {
		h.become(nil, nil)
		for name, data := range files {
			h.write(name, data)
		}
		if err := h.verify(); err != nil || h.sit(step, 0) < len(exam) {
			t.Fatalf("%s: spending is denied, or verify says %v", step, err)
		}
		check(h.store.Create(t.Context(), bolt.IfNew, now))
		for _, file := range must(os.ReadDir(h.dir)) {
			if name := file.Name(); strings.HasSuffix(name, ".draft") || strings.HasSuffix(name, ".new") ||
				name[0] == '.' {
				t.Errorf("%s: %s is left", step, name)
			}
		}
	}
}
