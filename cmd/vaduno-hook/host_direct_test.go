package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/testkit/build"
	"github.com/vaduno/vaduno-hook/internal/testkit/hosttest"
)

// This is the registration that init writes on Windows.
func TestRealHostRunsTheHookWithoutAShell(t *testing.T) {
	hosttest.New(t) // Skips before anything is built.
	bin := build.Dir(t, build.Hook)
	s := newShopper(t, bin)
	s.install("--no-register")
	path := filepath.Join(s.Home, ".claude", "settings.json")
	format := hookfile.JSON{Events: []hookfile.Event{{Name: "PreToolUse", Gate: true}}, Direct: true, OnFailure: true}
	r := hookfile.Registration{Registration: host.Registration{Binary: s.binary, Home: s.home}, Via: host.User}
	settings, err := format.Edit(path, nil, &r)
	s.must(err)
	s.must(hookfile.Save(path, settings, false))
	ran := func(name, line string) bool {
		s.Run([]string{"--allowedTools", "Bash"},
			hosttest.Call{Tool: "Bash", Input: map[string]any{"command": "touch " + name + line}})
		_, err := os.Stat(filepath.Join(s.Project, name))
		return err == nil
	}
	if !ran("free", "") || ran("protected", "; vaduno-hook unfreeze") {
		t.Error("the hook is not deciding")
	}
	s.must(os.Rename(s.binary, s.binary+".gone"))
	if ran("missing", "") {
		t.Error("a tool ran although the hook's program is missing")
	}
}
