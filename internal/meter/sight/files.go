package sight

import (
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/meter/link"
)

// A session's shell looks for two empty files before each command. They let the hook take the meter's variables back
// from a session that is already open.

// SessionsFile is there from the start of a metered session until the hook is taken out. Without it, a shell gets
// none of the variables.
func SessionsFile(home string) string { return filepath.Join(link.Dir(home), "sessions") }

// ProxyFile is there unless the resident meter could not be started. Without it, a shell gets no proxy, so that git
// and npm still work. It keeps the preloads, so the paid requests that they catch fail.
func ProxyFile(home string) string { return filepath.Join(link.Dir(home), "proxy") }
