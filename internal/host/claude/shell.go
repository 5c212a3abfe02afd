package claude

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/host/jsondoc"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const (
	// envFile names, for a SessionStart hook, a script that the host runs before each shell command of the session.
	envFile = "CLAUDE_ENV_FILE"
	// envFiles is the folder, in the host's own, that holds those scripts.
	envFiles = "session-env"
	// sandboxVariable is 1 in the host's sandbox, whose shell has a proxy of its own and cannot reach loopback.
	sandboxVariable = "SANDBOX_RUNTIME"

	blockStart, blockEnd = "# The vaduno meter starts here.\n", "# The vaduno meter ends here.\n"
	maxEnvFile           = 16 << 20
)

// sessionShell is Claude Code's [host.Shell].
type sessionShell struct{ project, transcript string }

// Export keeps whatever else the file holds. The host starts a session again on resume and compact, with the same file.
func (sessionShell) Export(from host.Source) error {
	path := os.Getenv(envFile)
	if path == "" {
		return fault.Hint(errors.New("the host gave no $"+envFile),
			"update Claude Code, or start it with 'vaduno-hook run -- claude'")
	}
	old, err := disk.Head(path, maxEnvFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	rest := string(old)
	before, inside, found := strings.Cut(rest, blockStart)
	if found {
		_, after, _ := strings.Cut(inside, blockEnd)
		rest = before + after
	}
	if rest != "" && !strings.HasSuffix(rest, "\n") {
		rest += "\n"
	}
	return disk.Replace(path, []byte(rest+block(from)), 0o600)
}

// block gives the shell lines that load the meter's variables.
func block(from host.Source) string {
	if from.Folder == "" {
		return ""
	}
	return fmt.Sprintf(`%sif [ "${%s-}" != 1 ] && [ -e %s ] && [ -e %[4]s ]; then . %[4]s; fi`+"\n%s",
		blockStart, sandboxVariable, text.Quote(from.OnlyWhile), text.Quote(from.Folder.Script()), blockEnd)
}

func (s sessionShell) Sandbox() string {
	project := s.project
	if project == "" {
		project, _ = os.Getwd()
	}
	return sandboxOf(base.Read(sessionTarget(project, s.transcript)))
}

func sandboxOf(s hookfile.Settings) string {
	const clause = " switches Claude Code's sandbox on"
	path, enabled := deciding(s, func(root *jsondoc.Node) *jsondoc.Node {
		return root.Member("sandbox").Member("enabled")
	})
	switch {
	case enabled.Is("t"):
		return path + clause
	case os.Getenv(sandboxVariable) == "1":
		return "$" + sandboxVariable + clause
	}
	return ""
}
