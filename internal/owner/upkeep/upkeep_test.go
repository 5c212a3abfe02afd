package upkeep_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/owner/upkeep"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/team"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// homeWithAPayment gives a home whose ledger has one hold.
func homeWithAPayment(t *testing.T) string {
	home := t.TempDir()
	must(0, os.WriteFile(filepath.Join(home, "vaduno.toml"), []byte("version = 1"), 0o600))
	must(0, budget.Create(home, false))
	req := budget.Request{
		Call:    budget.Call{ID: "first"},
		Intents: []policy.Intent{{Amount: must(policy.ParseAmount("5")), Currency: "USD"}},
	}
	d := budget.Open(home, budget.Options{Policies: budget.Fixed(policy.Set{})}).Authorize(t.Context(), req)
	if d.Verdict != budget.Authorized {
		t.Fatal(d.Reason)
	}
	return home
}

// run checks what holds for every task: the result agrees with the error, and an error has a hint.
func run(t *testing.T, home string, task func(*upkeep.Job) error) upkeep.Result {
	t.Helper()
	r, err := upkeep.Run(home, func(_, _ uint64) {}, task)
	if r.OK != (err == nil) || err != nil && (r.Error != err.Error() || r.Hint == "") {
		t.Errorf("%+v does not fit the error %v", r, err)
	}
	return r
}

func TestEveryTaskKeepsTheSameJournal(t *testing.T) {
	home, other, file := homeWithAPayment(t), t.TempDir(), filepath.Join(t.TempDir(), "export")
	export := func(j *upkeep.Job) error { return j.Export(t.Context(), file) }
	verify := func(j *upkeep.Job) error { return j.Verify(t.Context()) }
	want := run(t, home, export)
	imported := run(t, other, func(j *upkeep.Job) error { return j.Import(t.Context(), file) })
	for task, got := range map[string]upkeep.Result{
		"import": imported, "verify": run(t, home, verify), "verify the copy": run(t, other, verify),
		"export again": run(t, home, export),
	} {
		if !got.OK || got.Seq == 0 || got.Seq != want.Seq || got.Hash != want.Hash || len(got.Summary) == 0 {
			t.Errorf("%s: got %+v, want %+v", task, got, want)
		}
	}
	rebuilt := run(t, other, func(j *upkeep.Job) error { return j.Hydrate(t.Context(), false) })
	got := run(t, other, verify)
	if !got.OK || got.Hash != rebuilt.Hash || got.Seq != want.Seq+1 || got.Lost != nil { // A rebuild is itself a row.
		t.Errorf("after hydrate gave %+v, verify gave %+v", rebuilt, got)
	}
	if !strings.Contains(strings.Join(imported.Summary, " "), "holds no config") {
		t.Errorf("the import does not mention the missing config: %q", imported.Summary)
	}
}

func TestAnExportOverwritesNothingElse(t *testing.T) {
	home, notes := homeWithAPayment(t), filepath.Join(t.TempDir(), "notes")
	must(0, os.WriteFile(notes, []byte("mine"), 0o600))
	for _, path := range []string{
		notes, filepath.Join(home, "ledger.db"), filepath.Join(home, "vaduno.toml"), filepath.Join(home, team.FileName),
		home,
	} {
		before, _ := os.ReadFile(path)
		r := run(t, home, func(j *upkeep.Job) error { return j.Export(t.Context(), path) })
		after, _ := os.ReadFile(path)
		if r.OK || !bytes.Equal(before, after) {
			t.Errorf("%s was overwritten: %+v", path, r)
		}
	}
}

func TestAnAlteredExportImportsNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "export")
	run(t, homeWithAPayment(t), func(j *upkeep.Job) error { return j.Export(t.Context(), file) })
	whole := must(os.ReadFile(file))
	for _, altered := range [][]byte{whole[:len(whole)/2], bytes.ReplaceAll(whole, []byte("first"), []byte("other"))} {
		must(0, os.WriteFile(file, altered, 0o600))
		home := t.TempDir()
		r := run(t, home, func(j *upkeep.Job) error { return j.Import(t.Context(), file) })
		_, err := os.Stat(filepath.Join(home, "ledger.db"))
		if r.OK || err == nil {
			t.Errorf("a ledger was made: %+v", r)
		}
	}
}

func TestAHomeWithoutItsOwnLedgerIsRefused(t *testing.T) {
	home := t.TempDir()
	verify := func(j *upkeep.Job) error { return j.Verify(t.Context()) }
	r := run(t, home, verify)
	if !strings.Contains(r.Hint, "vaduno-hook init") {
		t.Errorf("with no ledger: %+v", r)
	}
	must(0, os.WriteFile(filepath.Join(home, team.FileName), []byte("{}"), 0o600))
	_, err := upkeep.Run(home, nil, verify)
	if !errors.Is(err, team.ErrJoined) {
		t.Errorf("in a team: %v", err)
	}
}
