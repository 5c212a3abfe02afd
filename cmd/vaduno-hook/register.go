package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
)

func hostFlag() cli.Flag {
	return &cli.StringFlag{Name: "claude", Value: "claude", Usage: "the Claude Code `PROGRAM` to ask for its version"}
}

func register(c *cli.Context, file *settings.File, r settings.Registration) (err error) {
	if r.Binary, err = lastingBinary(r.Home); err != nil {
		return fault.Hint(fmt.Errorf("cannot find a lasting path for this program: %w", err), "install it with 'go install ./cmd/vaduno-hook', and run that copy")
	}
	before, what := file.View(), "observer"
	var host settings.Host
	if !r.Observe {
		host, what = settings.AskHost(c.Context, c.String("claude")), "hook"
		r.Skills = host.HasSkillEvent() || !host.Known() && len(before.Enforcing(claude.PreSkillShellCommand)) > 0
	}
	if err := file.Register(r); err != nil {
		return err
	}
	changed := file.Changed()
	if err := saveRegistration(file, before, r); err != nil {
		return err
	}
	switch {
	case !changed:
		say("The %s is already registered in %s.", what, file.Path)
	case len(before.Hooks) > 0:
		say("Registered the %s in %s, in place of the earlier registration.", what, file.Path)
	default:
		say("Registered the %s in %s.", what, file.Path)
	}
	if !r.Observe && !r.Skills && !host.Known() {
		say("No claude program answered, so the shell lines inside skills are not covered: run this again with --claude PROGRAM.")
	}
	sayCaveats(file.View(), r, what)
	return nil
}

// saveRegistration withdraws the old record first, so that a running session takes the new file for its owner's doing.
// A managed file has no record: the host lets no hook block a change to it.
func saveRegistration(file *settings.File, before settings.View, r settings.Registration) error {
	if file.Changed() {
		if err := settings.Forget(before, r.Home); err != nil {
			say("Warning: running sessions keep the earlier registration until they restart (%v).", err)
		}
	}
	if err := file.Save(r.Via == settings.Project || r.Via == settings.Managed); err != nil || r.Observe || r.Via == settings.Managed {
		return err
	}
	if err := settings.Remember(settings.Record{File: file.Path, Home: r.Home, Via: r.Via}); err != nil {
		say("Warning: a running session will not notice if the registration is removed (%v).", err)
	}
	return nil
}

func sayCaveats(v settings.View, r settings.Registration, what string) {
	switch {
	case r.Via == settings.Project:
		say("It names paths on this machine. On one that lacks them no tool can run, so think before you commit that file.")
	case r.Via == settings.Managed && !r.Observe:
		say("It applies to every account on this machine. One that cannot use %s is denied every shell and MCP call.", r.Home)
	}
	if v.Void != nil {
		say("Warning: Claude Code skips that whole file, so the %s will not run until you fix %v.", what, v.Void)
	}
	v.Scope = r.Via
	for _, off := range (settings.Stack{v}).Off(r.Via) {
		say("Warning: that file sets %s, so the %s will not run until you remove that setting.", off.Name, what)
	}
}

// lastingBinary gives a path at which this program will still be when the host runs it.
func lastingBinary(dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if builtByGoRun(self) {
		kept := filepath.Join(dir, "bin", "vaduno-hook"+filepath.Ext(self))
		program, err := os.ReadFile(self)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(kept), 0o700)
		}
		if err == nil {
			err = disk.Replace(kept, program, 0o700)
		}
		if err == nil {
			say("Copied this program to %s, because 'go run' does not keep its own.", kept)
		}
		return kept, err
	}
	// A package manager's link outlives the versioned file that it points to.
	if invoked, err := exec.LookPath(os.Args[0]); err == nil {
		a, errA := os.Stat(invoked)
		b, errB := os.Stat(self)
		if errA == nil && errB == nil && os.SameFile(a, b) {
			return filepath.Abs(invoked)
		}
	}
	return self, nil
}

// builtByGoRun knows the two places that go run starts a program from: its work folder, and the build cache.
func builtByGoRun(path string) bool {
	dir := filepath.Dir(path)
	name := filepath.Base(dir)
	inWork := name == "exe" && strings.HasPrefix(filepath.Base(filepath.Join(dir, "..", "..")), "go-build")
	return inWork || len(name) == 66 && strings.HasSuffix(name, "-d")
}
