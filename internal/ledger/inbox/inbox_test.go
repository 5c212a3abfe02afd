package inbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

type settlement struct {
	ID string `json:"id"`
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestASettlementIsKeptOnlyIfItWasNotWritten(t *testing.T) {
	in, at := Inbox(t.TempDir()), time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)
	check(t, in.Await("s", "a"), in.Await("s", "b"),
		in.Delivered("s", "a", settlement{"a"}, at, nil), in.Delivered("s", "b", settlement{"b"}, at,
			errors.New("busy")))
	kept, err := Read[settlement](in)
	if check(t, err); len(kept) != 1 || kept[0].Settlement.ID != "b" || !kept[0].At.Equal(at) || in.awaitsAny() {
		t.Fatalf("kept %+v, awaited: %v", kept, in.awaitsAny())
	}
	kept[0].Drop()
	if kept, _ = Read[settlement](in); kept != nil {
		t.Fatal(kept)
	}
	if err := Inbox("").Delivered("s", "c", settlement{"c"}, at, errors.New("busy")); err == nil {
		t.Fatal("an inbox without a home claims to have kept a settlement")
	}
}

func TestAKeptFileWithoutATimeHasThatOfItsName(t *testing.T) {
	in := Inbox(t.TempDir())
	path := filepath.Join(string(in), keptDir, "01800000000000000000-X.json")
	check(t, os.Mkdir(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(`{"id":"a"}`), 0o600))
	if kept, err := Read[settlement](in); err != nil || kept[0].At.Unix() != 1_800_000_000 {
		t.Fatal(kept, err)
	}
	check(t, os.WriteFile(path, []byte(`{"id"`), 0o600))
	if _, err := Read[settlement](in); err == nil {
		t.Fatal("a damaged settlement was skipped")
	}
}

func TestRefused(t *testing.T) {
	in := Inbox(t.TempDir())
	var open OpenHolds
	for _, id := range []string{"refused", "denied too", "marker lost", "ran"} {
		open.Holds = append(open.Holds, ledger.Hold{ToolUseID: id, Transcript: "t"})
		check(t, in.Await("", id))
	}
	in.Denied("", "denied too")
	in.Forget("", "marker lost")
	longAgo := time.Now().Add(-time.Hour)
	check(t, in.Await("", "being held"), in.Await("", "ended elsewhere"))
	for _, id := range []string{"ended elsewhere", "ran"} {
		check(t, os.Chtimes(filepath.Join(string(in), awaitedDir, markerName("", id)), longAgo, longAgo))
	}
	for _, open.Complete = range []bool{false, true} {
		refused, err := in.Refused(func() (OpenHolds, error) {
			return open, nil
		}, func(_ string, ids []string) []string { return ids[:3] })
		if check(t, err); !slices.Equal(refused, open.Holds[:1]) {
			t.Errorf("released %v", refused)
		}
		if in.Awaits("", "ended elsewhere") == open.Complete || !in.Awaits("", "being held") || !in.Awaits("", "ran") {
			t.Errorf("the wrong markers are left after a list with Complete = %v", open.Complete)
		}
	}
}

func TestADenialThatCannotBeNotedStillKeepsTheHold(t *testing.T) {
	in := Inbox(t.TempDir())
	check(t, in.Await("", "a"), in.Await("", "b"), os.WriteFile(filepath.Join(string(in), deniedDir), nil, 0o600))
	in.Denied("", "a")
	list := func() (OpenHolds, error) {
		return OpenHolds{Holds: []ledger.Hold{{ToolUseID: "a", Transcript: "t"}}}, nil
	}
	if refused, err := in.Refused(list, func(_ string, ids []string) []string { return ids }); refused != nil ||
		err != nil {
		t.Fatal(refused, err)
	}
}

func TestAWillAppliesOnlyOnceItsMakerIsDead(t *testing.T) {
	in := Inbox(t.TempDir())
	revoke, err := in.Will(settlement{"alive"})
	check(t, err)
	// No process locks these two, and a crash has left the second torn.
	dir := filepath.Join(string(in), keptDir)
	check(t, os.WriteFile(filepath.Join(dir, "1-dead.will"), []byte(`{"id":"dead"}`), 0o600),
		os.WriteFile(filepath.Join(dir, "2-torn.will"), []byte(`{"id`), 0o600), in.Keep(settlement{"kept"}, time.Now()))
	for range 2 {
		kept, err := Read[settlement](in)
		check(t, err)
		if len(kept) != 2 || kept[0].Settlement.ID != "kept" || kept[1].Settlement.ID != "dead" {
			t.Errorf("the inbox gives %+v", kept)
		}
		revoke()
	}
}
