package claude

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/text"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
)

// installer is Claude Code's [host.Installer].
type installer struct{}

func (installer) Found() bool { return hookfile.Found("claude", settings.UserDir(os.Getenv)) }

func sourcesOf(t host.Target) settings.Sources {
	s := settings.SourcesFor(t.Project)
	s.Extra, s.Managed = t.File, cmp.Or(t.ManagedFile, s.Managed)
	return s
}

// open opens the file that a target chooses. It also gives the file's scope, which is empty if it belongs to none.
func open(t host.Target) (file *settings.File, scope string, err error) {
	path := t.File
	if path == "" {
		scope = t.Scope
		if path, err = sourcesOf(t).Path(scope); err != nil {
			return nil, "", err
		}
	}
	for _, other := range []string{settings.User, settings.Project, settings.Managed} {
		if known, _ := sourcesOf(t).Path(other); known == path && scope == "" {
			scope = other
		}
	}
	file, err = settings.Open(path)
	return file, scope, err
}

// Register adds the event for skills if the host has it. If no host answers, it keeps that event as it was.
func (installer) Register(ctx context.Context, t host.Target, prepare func(string) (host.Registration, error)) (host.Notes, error) {
	file, scope, err := open(t)
	if err != nil {
		return nil, err
	}
	r := settings.Registration{Via: cmp.Or(scope, fmt.Sprintf("file-%.4x", sha256.Sum256([]byte(file.Path)))), Direct: runtime.GOOS == "windows"}
	if r.Registration, err = prepare(scope); err != nil {
		return nil, err
	}
	before := file.View()
	var v version
	if !r.Observe {
		v = askVersion(ctx, t.Program)
		r.Skills = v.hasSkillEvent() || !v.known() && len(before.Enforcing(protocol.PreSkillShellCommand)) > 0
	}
	if err := file.Register(r); err != nil {
		return nil, err
	}
	var n host.Notes
	changed := file.Changed()
	if err := save(&n, file, before, r); err != nil {
		return n, err
	}
	common := hookfile.Registration{Registration: r.Registration}
	common.Announce(&n, file.Path, changed, len(before.Hooks) > 0)
	if !r.Observe && !r.Skills && !v.known() {
		n.Add("No claude program answered, so the shell lines inside skills are not covered: run this again with --claude PROGRAM.")
	}
	common.Caveats(&n, r.Via)
	caveats(&n, file.View(), r, common.What())
	return n, nil
}

// save removes the old record first, so that a running session knows that the owner made the change.
// A managed file gets no record, because the host lets no hook block a change to it.
func save(n *host.Notes, file *settings.File, before settings.View, r settings.Registration) error {
	if file.Changed() {
		if err := settings.Forget(before, r.Home); err != nil {
			n.Add("Warning: running sessions keep the earlier registration until they restart (%v).", err)
		}
	}
	if err := file.Save(r.Via == settings.Project || r.Via == settings.Managed); err != nil || r.Observe || r.Via == settings.Managed {
		return err
	}
	if err := settings.Remember(settings.Record{File: file.Path, Home: r.Home, Via: r.Via}); err != nil {
		n.Add("Warning: a running session will not notice if the registration is removed (%v).", err)
	}
	return nil
}

func caveats(n *host.Notes, v settings.View, r settings.Registration, what string) {
	if v.Void != nil {
		n.Add("Warning: Claude Code skips that whole file, so the %s will not run until you fix %v.", what, v.Void)
	}
	v.Scope = r.Via
	for _, off := range (settings.Stack{v}).Off(r.Via) {
		n.Add("Warning: that file sets %s, so the %s will not run until you remove that setting.", off.Name, what)
	}
}

// Unregister removes the record first, because a running session blocks the removal while the record remains.
func (installer) Unregister(t host.Target, home string) (homes []string, n host.Notes, err error) {
	file, _, err := open(t)
	if err != nil {
		return nil, nil, err
	}
	before := file.View()
	if err := settings.Forget(before, home); err != nil {
		n.Add("Warning: running sessions keep the hook until they restart (%v).", err)
	}
	if err := file.Unregister(); err != nil {
		return nil, n, err
	}
	if !file.Changed() {
		homes = []string{home}
		n.Add("The hook is not registered in %s.", file.Path)
	} else if err := file.Save(false); err != nil {
		return nil, n, err
	} else {
		n.Add("Removed the hook from %s. The config and the ledger are kept.", file.Path)
	}
	for _, h := range before.Hooks {
		homes = append(homes, cmp.Or(h.HomeDir(), home))
	}
	if t.File == "" {
		elsewhere(&n, settings.Sources{UserDir: sourcesOf(t).UserDir, Project: t.Project}.Read())
	}
	return slices.Compact(homes), n, nil
}

// elsewhere names the user's own registrations that remain.
func elsewhere(n *host.Notes, stack settings.Stack) {
	for _, v := range stack {
		switch {
		case len(v.Hooks) == 0:
		case v.Scope == settings.Local:
			n.Add("It is still registered in the local settings. To remove it, run: vaduno-hook uninstall --settings %s", text.Quote(v.Path))
		default:
			n.Add("It is still registered in the %s scope: remove it with 'vaduno-hook uninstall --scope %[1]s'.", v.Scope)
		}
	}
	if id, enabled, _ := stack.Plugin(); enabled {
		n.Add("It still runs as a plugin: remove it with 'claude plugin uninstall %s'.", id)
	}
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
