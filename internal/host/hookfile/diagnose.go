package hookfile

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Diagnose implements [host.Installer].
func (in *Installer) Diagnose(_ context.Context, t host.Target, probe func(host.Hook) host.Findings) host.Diagnosis {
	var d host.Diagnosis
	s := in.examine(t)
	for _, f := range s.Files {
		level := host.Warning
		if len(f.Hooks) > 0 || f.Unusable != nil && bytes.Contains(f.Data, []byte("vaduno")) {
			level, d.Registered = host.Fault, append(d.Registered, f.Path)
		}
		if f.Unusable != nil {
			d.Add(level, "settings-invalid", "correct the file", "%s cannot use %s: %v.", in.Title, f.Path, f.Unusable)
		}
	}
	registered, switchedOff := s.Registered(), host.Fault
	if slices.ContainsFunc(registered, s.runs) {
		switchedOff = host.Warning
	}
	for _, f := range registered {
		d.Findings = slices.Concat(d.Findings, s.obstacles(f, switchedOff), s.entries(f))
		for _, gate := range f.Gates {
			d.Findings = append(d.Findings, probe(s.hook(f, gate))...)
		}
	}
	d.Findings = slices.Concat(d.Findings, s.doubles(), s.absence())
	for _, gap := range in.Gaps {
		d.Unseen.Add(host.Note, "gap", "", "%s", gap)
	}
	if !in.MetersSessions {
		d.Unseen.Add(host.Note, "meter", "start it with: vaduno-hook run -- "+in.Name,
			"%s gives a hook no way to meter its shell commands, so no cap sees what their scripts spend.", in.Title)
	}
	return d
}

// absence reports that no file has the hook judge calls, if that is so.
func (s Settings) absence() (found host.Findings) {
	if len(s.Registered()) > 0 {
		return nil
	}
	for _, f := range s.Files {
		if len(f.Hooks) > 0 && f.Hooks[0].Observer {
			found.Add(host.Fault, "observer-only", s.InitCommand(f),
				"Only the observer is registered, in %s. It blocks nothing.", f.Path)
			return found
		}
	}
	found.Add(host.Fault, "not-registered", s.in.command("init"),
		"The hook is not registered in any settings of %s that apply to %s.", s.in.Title, s.Target.Project)
	return found
}

// doubles reports each registration after the first, and what comes of one session running both.
func (s Settings) doubles() (found host.Findings) {
	type registration struct {
		Hook
		path string
	}
	var earlier []registration
	for _, f := range s.Files {
		for _, second := range f.Gates {
			for _, first := range earlier {
				level, effect := s.twice(first.Hook, second)
				found.Add(level, "double", s.UninstallCommand(f),
					"The hook is registered twice, in %s and %s. %s", first.path, f.Path, effect)
			}
			earlier = append(earlier, registration{second, f.Path})
		}
	}
	return found
}

func (s Settings) twice(first, second Hook) (level host.Level, effect string) {
	switch {
	case s.in.MergesEqualCommands && first.Command == second.Command:
		return host.Warning, s.in.Title + " runs the command once, with the fields of the later file."
	case first.HomeDir() != second.HomeDir():
		return host.Warning, "They have different homes, and a payment that one denies is still held by the other."
	case first.Via == second.Via:
		return host.Fault, "They share one --via, so the second denies every payment as a repeat, or counts it again."
	}
	return host.Warning, "Each payment is held once, but every call is checked twice."
}

// entries reports the entries of a registration that are weakened or missing.
func (s Settings) entries(f Loaded) (found host.Findings) {
	fix := s.InitCommand(f)
	for _, h := range f.Hooks {
		if len(h.Flaws) > 0 && !h.Observer {
			found.Add(host.Fault, "weakened", fix,
				"The %s entry in %s is weakened: %s.", h.Event, f.Path, strings.Join(h.Flaws, "; "))
		}
	}
	if f.Gates[0].Home == "" {
		found.Add(host.Warning, "no-home", fix,
			"The command in %s has no --home, so the environment can choose the config and the ledger.", f.Path)
	}
	for _, event := range f.Missing {
		level := host.Warning
		if event.Observed {
			level = host.Fault
		}
		found.Add(level, "missing-event", fix, "The hook is not registered for %s in %s.", event.Name, f.Path)
	}
	return found
}

func (s Settings) hook(f Loaded, h Hook) host.Hook {
	probe, _ := wire.Encode(s.in.Probe(s.Target.Project)) // It holds only strings.
	return host.Hook{
		File: f.Path, Command: h.Command, Binary: h.Binary, Home: h.HomeDir(), Repair: s.InitCommand(f),
		FromProject: f.Scope == host.Project || f.Scope == host.Local, Probe: probe, Denial: s.in.Denial,
	}
}

// InitCommand tells the user how to write the registration in a file again.
func (s Settings) InitCommand(f Loaded) string {
	line, home := s.in.command("init"), slices.Concat(f.Gates, f.Hooks)[0].HomeDir()
	if home != "" {
		line += " --home " + text.Quote(home)
	}
	return cmp.Or(f.Reinstall, line+s.in.fileFlags(f.File))
}

// UninstallCommand tells the user how to remove the registration in a file.
func (s Settings) UninstallCommand(f Loaded) string {
	return cmp.Or(f.Uninstall, s.in.command("uninstall")+s.in.fileFlags(f.File))
}

// command gives the start of a command that acts on this host.
func (in *Installer) command(verb string) string {
	if in.Default {
		return "vaduno-hook " + verb
	}
	return "vaduno-hook " + verb + " --host " + in.Name
}

// fileFlags gives the flags with which init and uninstall choose a file.
func (in *Installer) fileFlags(f File) string {
	switch {
	case f.Path == in.userFile(os.Getenv):
		return ""
	case f.Scope == host.Managed:
		return " --scope managed --managed-settings " + text.Quote(f.Path)
	}
	return " --settings " + text.Quote(f.Path)
}

// DenialIn gives an [Installer.Denial] for a host whose reply has its decision and its reason under these names.
func DenialIn(decisionKey, reasonKey string) func(stdout []byte) string {
	return func(stdout []byte) (reason string) {
		var decision string
		if host.Fields(stdout, map[string]any{decisionKey: &decision, reasonKey: &reason}) != nil ||
			decision != "deny" {
			return ""
		}
		return reason
	}
}

// NestedDenial is the [Installer.Denial] for Claude Code's form of reply, which Codex shares.
func NestedDenial(stdout []byte) string {
	var specific []byte
	_ = host.Fields(stdout, map[string]any{"hookSpecificOutput": &specific}) // Without it there is no denial.
	return DenialIn("permissionDecision", "permissionDecisionReason")(specific)
}
