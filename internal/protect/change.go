package protect

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
)

// Change says why a running session must not take up its settings as they are now on disk, and is empty if it may.
//
// It judges all the files, whichever one changed: the host reads them all again after any change that it is allowed.
func (g Guard) Change(p claude.Payload) string {
	sources := g.sources(p.Cwd)
	if p.Source == "user_settings" && filepath.IsAbs(p.FilePath) {
		sources.UserDir = filepath.Dir(p.FilePath)
	}
	stack := sources.Read()
	if filepath.IsAbs(p.FilePath) && strings.HasSuffix(p.FilePath, ".json") && !holds(stack, p.FilePath) {
		stack = append(stack, settings.Read(p.FilePath))
	}
	if off := stack.Off(g.Via); len(off) > 0 {
		return off[0].File + " sets " + off[0].Name
	}
	if id, enabled, file := stack.Plugin(); g.Via == settings.Plugin && id != "" && !enabled {
		return file + " disables the plugin"
	}
	return first(settings.Records(g.Home), func(r settings.Record) string {
		// Another project's registration is no part of this session, nor is one that did not deliver this event.
		if g.Via != "" && r.Via != g.Via || !holds(stack, r.File) && !strings.HasPrefix(g.Via, "file-") {
			return ""
		}
		return lost(stack, r)
	})
}

func holds(stack settings.Stack, path string) bool {
	return slices.ContainsFunc(stack, func(v settings.View) bool { return v.Path == path })
}

// lost says what has become of a registration that its owner has not withdrawn.
func lost(stack settings.Stack, r settings.Record) string {
	v := settings.Read(r.File)
	if v.Void != nil {
		return "Claude Code would skip all of " + r.File + " (" + v.Void.Error() + ")"
	}
	return first([]string{claude.PreToolUse, claude.PostToolUse, claude.PostToolUseFailure, claude.ConfigChange}, func(event string) string {
		hooks := v.Enforcing(event)
		i := slices.IndexFunc(hooks, func(h settings.Hook) bool { return filepath.Clean(h.Home) == r.Home && len(h.Flaws) == 0 })
		if i < 0 {
			return "the hook's " + event + " entry in " + r.File + " is gone or weakened"
		}
		if file, flaws := stack.Shadow(r.File, hooks[i]); file != "" {
			return file + " shadows the hook's " + event + " entry: " + flaws[0]
		}
		return ""
	})
}
