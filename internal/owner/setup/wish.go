package setup

import (
	"os"
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
)

// A Wish is the owner's last step on a host. The home keeps it, so that a registration which is lost can be noticed.
type Wish string

const (
	// Untracked is any step after which the host's settings prove nothing, such as registering for one project.
	Untracked Wish = ""
	// Everywhere is registering the hook for every project.
	Everywhere Wish = "everywhere"
	// Withdrawn is taking the hook out, or registering the observer in its place.
	Withdrawn Wish = "withdrawn"
)

func wishFile(home string, h host.Host) string {
	if h.Name == hosts.Default().Name {
		return filepath.Join(home, "tracked")
	}
	return filepath.Join(home, "tracked-"+h.Name)
}

// WishFor gives the owner's last step on a host.
func WishFor(home string, h host.Host) Wish {
	wish, _ := disk.Head(wishFile(home, h), 64)
	return Wish(wish)
}

// mark keeps a wish. It writes only into a folder that is a home, since a project's settings can name any.
func (r *Result) mark(home string, h host.Host, wish Wish) {
	_, err := os.Lstat(filepath.Join(home, config.FileName))
	switch {
	case err != nil || !filepath.IsAbs(home) || wish == WishFor(home, h):
		return
	case wish == Untracked:
		err = os.Remove(wishFile(home, h))
	default:
		err = disk.Replace(wishFile(home, h), []byte(wish), 0o600)
	}
	if err != nil {
		r.Notes.Add("Warning: 'vaduno-hook status --line' may not show this change (%v).", err)
	}
}
