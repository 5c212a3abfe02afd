package claude

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/host/jsondoc"
)

var layout = hookfile.JSON{
	Events: []hookfile.Event{
		{Name: protocol.PreToolUse, Gate: true, Observed: true},
		{Name: protocol.PostToolUse, Observed: true},
		{Name: protocol.PostToolUseFailure, Observed: true},
		{Name: protocol.SessionStart},
		{Name: protocol.ConfigChange},
		{Name: protocol.UserPromptSubmit},
		{Name: protocol.PostToolBatch},
		{Name: protocol.Stop},
		{Name: protocol.SessionEnd},
		{Name: protocol.PreSkillShellCommand, Gate: true, Optional: true},
	},
	// The host blocks the tool when a hook times out, so the timeout can be short. "exit 2" is for the versions that do
	// not know "onFailure".
	OnFailure: true, GateSeconds: 30, Block: "exit 2",
	// On Windows the shell may be PowerShell, which cannot parse our command line.
	Direct:   runtime.GOOS == "windows",
	Harmless: func(field *jsondoc.Node) bool { return field.Is("f") },
	Check:    mistyped,
}

var base = hookfile.Installer{
	Name: "claude", Title: "Claude Code", Programs: "claude claude-code", Default: true,
	Format: &layout, Files: files, DropIns: dropIns, Plugin: installedPlugin,
	Reloads: true, MergesEqualCommands: true, MetersSessions: true,
	SwitchApplies: switchApplies, Obstacles: obstacles, Probe: probe, Denial: hookfile.NestedDenial,
}

// installer adds what only Claude Code needs to the shared installer.
type installer struct{}

func (installer) Found() bool { return base.Found() }

// Register adds the event for skills if the host has it. If no host answers, it keeps that event as it was.
func (installer) Register(ctx context.Context, t host.Target, prepare host.Prepare) (host.Notes, error) {
	f, err := base.Open(t)
	if err != nil {
		return nil, err
	}
	wanted, err := prepare(f.Scope)
	if err != nil {
		return nil, err
	}
	r := base.RegistrationIn(f.File, wanted)
	var v version
	if !r.Observe {
		v = askVersion(ctx, t.Program)
		r.WithOptional = v.hasSkillEvent() || !v.known() && len(f.Enforcing(protocol.PreSkillShellCommand)) > 0
	}
	n := forget(f, r.Home)
	written, err := base.Write(t, f, r)
	n = append(n, written...)
	if err != nil || r.Observe {
		return n, err
	}
	if !r.WithOptional && !v.known() {
		n.Add("No claude program answered, so the shell lines inside skills are not covered: " +
			"run this again with --claude PROGRAM.")
	}
	if f.Scope == host.Managed {
		return n, nil // It needs no record, because the host lets no hook refuse a change to a managed file.
	}
	if err := remember(record{File: f.Path, Home: r.Home, Via: r.Via}); err != nil {
		n.Add("Warning: a running session will not notice if the registration is removed (%v).", err)
	}
	return n, nil
}

func (installer) Unregister(t host.Target, home string) ([]string, host.Notes, error) {
	f, err := base.Open(t)
	if err != nil {
		return nil, nil, err
	}
	warnings := forget(f, home)
	homes, n, err := base.Unregister(t, home)
	return homes, append(warnings, n...), err
}

// Runs also counts the files that init registered with --settings, because a session may be started with any of them.
func (installer) Runs(t host.Target, home string) (registered, live bool) {
	registered, live = base.Runs(t, home)
	for _, r := range recordsOf(home) {
		if strings.HasPrefix(r.Via, hookfile.ViaFile) && !isProjectSettings(r.File) {
			t.File = r.File
			there, runs := base.Runs(t, home)
			registered, live = registered || there, live || runs
		}
	}
	return registered, live
}

// version is that of an installed Claude Code. It is zero if no program answered.
type version [3]int

func askVersion(ctx context.Context, program string) (v version) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, cmp.Or(program, "claude"), "--version")
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err == nil {
		_, err = fmt.Sscanf(string(out), "%d.%d.%d", &v[0], &v[1], &v[2])
	}
	if err != nil {
		return version{}
	}
	return v
}

func (v version) known() bool { return v != version{} }

// hasSkillEvent reports whether the version is known to send PreSkillShellCommand.
func (v version) hasSkillEvent() bool { return slices.Compare(v[:], []int{2, 1, 358}) >= 0 }

func (v version) String() string { return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]) }
