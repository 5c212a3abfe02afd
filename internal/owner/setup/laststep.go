package setup

import (
	"os"
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
)

// A LastStep is what the owner last did to a host with init or uninstall. The home stores it, so that doctor can notice
// a registration that has disappeared.
type LastStep string

const (
	// Untracked is a step after which the user's settings need not hold the hook, such as registering one project.
	Untracked LastStep = ""
	// Everywhere is registering the hook for every project.
	Everywhere LastStep = "everywhere"
	// Withdrawn is taking the hook out, or registering the observer in its place.
	Withdrawn LastStep = "withdrawn"
)

func lastStepFile(home string, h host.Host) string {
	if h.Name == hosts.Default().Name {
		return filepath.Join(home, "tracked")
	}
	return filepath.Join(home, "tracked-"+h.Name)
}

// LastStepOn gives the owner's last step on a host.
func LastStepOn(home string, h host.Host) LastStep {
	step, _ := disk.Head(lastStepFile(home, h), 64)
	return LastStep(step)
}

// saveLastStep stores the owner's last step. It writes only into a real home, because a project's settings could name
// any folder.
func (r *Result) saveLastStep(home string, h host.Host, step LastStep) {
	_, err := os.Lstat(filepath.Join(home, config.FileName))
	switch {
	case err != nil || !filepath.IsAbs(home) || step == LastStepOn(home, h):
		return
	case step == Untracked:
		err = os.Remove(lastStepFile(home, h))
	default:
		err = disk.Replace(lastStepFile(home, h), []byte(step), 0o600)
	}
	if err != nil {
		r.Notes.Add("Warning: 'vaduno-hook status --line' may not show this change (%v).", err)
	}
}
