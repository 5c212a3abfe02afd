package predict

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// OtherRun says how a 'vaduno-hook run' in a folder, after some steps, would spend from another home or account
// than the hook's. It is empty if it would not.
func (m *Meter) OtherRun(options shell.Args, steps []shell.Step, dir string) string {
	if slices.ContainsFunc(options.Options, func(o shell.Option) bool { return strings.Contains(o.Name, shell.Hole) }) {
		return "an option that is computed"
	}
	for _, account := range [][2]string{{"agent", m.Agent}, {"workspace", m.Workspace}} {
		if slices.ContainsFunc(values(options, account[0]), func(w shell.Word) bool { return w.Text != account[1] }) {
			return "another --" + account[0]
		}
	}
	user, _ := os.UserHomeDir()
	homes := values(options, "home")
	if homes == nil {
		if variable(steps, "VADUNO_HOME")+variable(steps, "HOME") == "" && os.Getenv("HOME") != "" {
			return "no home, and so none of its caps. Give it --home " + text.Quote(m.Home)
		}
		home := cmp.Or(variable(steps, "VADUNO_HOME"), filepath.Join(cmp.Or(variable(steps, "HOME"), user), ".vaduno"))
		homes = []shell.Word{{Text: home}}
	}
	for _, w := range homes {
		home := expand(w.Text)
		if !filepath.IsAbs(home) {
			home = filepath.Join(expand(dir), home)
		}
		if !disk.Same(filepath.Clean(home), m.Home) {
			return "another home than this session's. Give it --home " + text.Quote(m.Home)
		}
	}
	return ""
}

// expand replaces the ~ by which the shell's reader writes the user's home folder.
func expand(path string) string {
	rest, ok := strings.CutPrefix(path, "~")
	if ok {
		user, _ := os.UserHomeDir()
		return user + rest
	}
	return path
}

func (m *Meter) namesAccounts(options shell.Args) bool {
	return (m.Agent == "" || values(options, "agent") != nil) &&
		(m.Workspace == "" || values(options, "workspace") != nil)
}

func values(options shell.Args, flag string) []shell.Word {
	return options.Values("--" + flag + " -" + flag)
}

// variable gives the value that a variable has after some steps. The shell starts with the variables of this process.
func variable(steps []shell.Step, name string) string {
	for _, step := range slices.Backward(steps) {
		if step.Kind == shell.Clears || step.Kind != shell.Leaves && step.Name == name {
			return step.Value.Text
		}
	}
	return os.Getenv(name)
}
