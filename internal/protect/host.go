package protect

import (
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// host judges a start of Claude Code itself, which could be one without the hook.
func (r run) host() string {
	words := r.Args
	if !text.Among(r.Program, "claude claude-code") {
		i := slices.IndexFunc(words, func(w shell.Word) bool { return baseName(w.Text) == "claude" })
		if i < 0 || !r.mayRun("claude") {
			return ""
		}
		words = words[i+1:]
	}
	a := shell.ReadArgs(words, "--setting-sources --settings --scope -s")
	if text.Among(a.Operand(0), "plugin plugins") && slices.ContainsFunc(a.Operands[1:], func(w shell.Word) bool { return text.Among(w.Text, "disable uninstall remove rm") }) &&
		(r.Via == settings.Plugin && a.Has("--all -a") || slices.ContainsFunc(a.Operands, func(w shell.Word) bool { return strings.HasPrefix(w.Text, "vaduno") })) {
		return "it disables the spend guard's plugin"
	}
	if r.Via == settings.Managed || a.Has("--version --help") {
		return ""
	}
	without := func(cause string) string { return "it starts Claude Code without the spend guard (" + cause + ")" }
	for _, flag := range []string{"--bare", "--safe-mode"} {
		if a.Has(flag) {
			return without(flag)
		}
	}
	for _, name := range append(settings.DisablingVariables(), "CLAUDE_CONFIG_DIR") {
		if settings.IsOn(r.env(name).Text) {
			return without(name)
		}
	}
	scope := settings.User
	if text.Among(r.Via, "project local") {
		scope = r.Via
	}
	for _, list := range a.Values("--setting-sources") {
		if !text.Among(scope, strings.ReplaceAll(list.Text, ",", " ")) {
			return without("--setting-sources leaves out " + scope)
		}
	}
	return first(a.Values("--settings"), func(w shell.Word) string {
		v := settings.ViewOf("", []byte(w.Guess()))
		if !strings.HasPrefix(strings.TrimSpace(w.Guess()), "{") {
			v = settings.Read(r.target(w).path)
		}
		if why := settings.Weakening(settings.View{}, v); why != "" {
			return without("--settings: " + why)
		}
		return ""
	})
}
