//go:build unix

package main

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/server"
)

// versionOfPrograms gives the version that the built programs send and expect.
func versionOfPrograms() string {
	words := strings.Fields(string(must(exec.Command(filepath.Join(bin, "vaduno-hook"), "--version").Output())))
	return words[len(words)-1]
}

func TestAnotherVersionIsADenialThatLosesNoSettlement(t *testing.T) {
	tt := newTeam(t, teamConfig)
	store := must(postgres.Open(t.Context(), tt.database))
	t.Cleanup(store.Close)
	var current atomic.Pointer[server.Server]
	start := func(version string) {
		opts := server.Options{
			Home: tt.dir, Team: store, Rate: 1e6, Log: slog.New(slog.DiscardHandler), Version: version,
		}
		current.Store(must(server.New(t.Context(), opts)))
	}
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		current.Load().ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	start(versionOfPrograms())
	ann := tt.member(s.URL, "ann")
	ann.pay("a", "3", "{}")

	start("v999.0.0")
	wantText(t, ann.event("PostToolUse", "a", "3", "shop.example"), "the settlement is kept", "v999.0.0")
	wantText(t, ann.event("PreToolUse", "b", "1", "shop.example"), `"deny"`, "vaduno: VERSION_MISMATCH: ", "v999.0.0")
	ann.refused("v999.0.0", "vaduno-hook", "status")

	token := tt.token("--role", "owner", "--name", "chief")
	asOwner := func(command string) string {
		cmd := ann.command("vaduno-hook", command)
		cmd.Env = append(cmd.Env, "VADUNO_TOKEN="+token)
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	wantText(t, asOwner("freeze"), "All spending is frozen")
	wantText(t, asOwner("unfreeze"), "v999.0.0")

	start(versionOfPrograms())
	wantText(t, ann.event("PreToolUse", "frozen", "1", "shop.example"), "FROZEN")
	asOwner("unfreeze")
	ann.pay("c", "2", "{}")
	wantText(t, ann.run("vaduno-hook", "status"), "3.00 spent, 2.00 held")
}
