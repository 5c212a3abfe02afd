//go:build unix

package actor_test

import (
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/actor"
)

func TestTheEnvironmentCannotChooseTheName(t *testing.T) {
	want := strconv.Itoa(os.Geteuid())
	if account, err := user.LookupId(want); err == nil {
		want = account.Username
	}
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "id"), []byte("#!/bin/sh\necho impostor\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("USER", "impostor")
	t.Setenv("LOGNAME", "impostor")
	if got := actor.OfProcess(dir).Name; got != want {
		t.Errorf("the name is %q, want %q", got, want)
	}
}

func TestOnlyTheOwnerOfTheFolderOwnsTheHome(t *testing.T) {
	own, foreign := t.TempDir(), "/"
	if os.Geteuid() == 0 {
		foreign = t.TempDir()
		if err := os.Chown(foreign, 65534, 65534); err != nil {
			t.Fatal(err)
		}
	}
	for home, want := range map[string]bool{own: true, foreign: false, filepath.Join(own, "absent"): false, "": false} {
		if got := actor.OfProcess(home).Owner; got != want {
			t.Errorf("the owner of %q: got %t", home, got)
		}
	}
}
