package predict

import (
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
)

// SessionsFile is there from the start of a metered session until the hook is taken out. A session's shell looks for it
// before each command, and gets none of the meter's variables without it.
func SessionsFile(home string) string { return filepath.Join(meterctl.Dir(home), "sessions") }
