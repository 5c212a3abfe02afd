package setup

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
)

// plan registers a new home in the managed scope, whose file lies in a temporary folder.
func plan(t *testing.T) Plan {
	dir := t.TempDir()
	for name, value := range map[string]string{"HOME": dir, "CLAUDE_CONFIG_DIR": "", "SUDO_USER": ""} {
		t.Setenv(name, value)
	}
	return Plan{
		Registration: host.Registration{Home: filepath.Join(dir, "home")}, Currency: "USD", Host: hosts.Default(),
		Target: host.Target{
			Scope: host.Managed, ManagedFile: filepath.Join(dir, "managed.json"), Project: dir,
			Program: filepath.Join(dir, "absent"),
		},
	}
}

func TestUnderSudoTheManagedScopeNeedsANamedHome(t *testing.T) {
	p := plan(t)
	t.Setenv("SUDO_USER", "me")
	_, err := Init(t.Context(), p)
	if err == nil || exists(p.Home) || exists(p.Target.ManagedFile) {
		t.Fatalf("it went ahead: %v", err)
	}
	p.HomeGiven = true
	_, err = Init(t.Context(), p)
	if err != nil || !exists(p.Target.ManagedFile) {
		t.Fatalf("it did not register: %v", err)
	}
}

func TestAFailedInitLeavesTheHomeTracked(t *testing.T) {
	p := plan(t)
	_, err := Init(t.Context(), p)
	if err != nil || LastStepOn(p.Home, p.Host) != Untracked {
		t.Fatalf("a new home: %v", err)
	}
	_, err = Uninstall(p.Host, p.Target, "")
	if err != nil || LastStepOn(p.Home, p.Host) != Withdrawn {
		t.Fatalf("uninstall did not mark the registered home: %v", err)
	}
	p.Agent = "undeclared"
	r, err := Init(t.Context(), p)
	if err == nil || r.Invalid == nil || len(r.Notes) == 0 || LastStepOn(p.Home, p.Host) != Withdrawn {
		t.Fatalf("got %+v, %v", r, err)
	}
}

func TestUninstallWritesIntoNoFolderButAHome(t *testing.T) {
	p, folder := plan(t), t.TempDir()
	if _, err := Uninstall(p.Host, p.Target, folder); err != nil {
		t.Fatal(err)
	}
	files, _ := os.ReadDir(folder)
	if len(files) > 0 {
		t.Errorf("it wrote %v", files)
	}
}
