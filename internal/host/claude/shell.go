package claude

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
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
func (sessionShell) Export(layers ...host.Layer) error {
	path := os.Getenv(envFile)
	if path == "" {
		return fault.Hint(errors.New("the host gave no $"+envFile), "update Claude Code, or start it with 'vaduno-hook run -- claude'")
	}
	block, err := exports(layers)
	if err != nil {
		return err
	}
	old, err := disk.Head(path, maxEnvFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	rest := string(old)
	if before, inside, found := strings.Cut(rest, blockStart); found {
		_, after, _ := strings.Cut(inside, blockEnd)
		rest = before + after
	}
	if rest != "" && !strings.HasSuffix(rest, "\n") {
		rest += "\n"
	}
	return disk.Replace(path, []byte(rest+block), 0o600)
}

// exports gives a script that sets the variables, and that can run any number of times in bash or zsh.
func exports(layers []host.Layer) (string, error) {
	if len(layers) == 0 {
		return "", nil
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%sif [ \"${%s-}\" != 1 ]; then\n", blockStart, sandboxVariable)
	for _, layer := range layers {
		fmt.Fprintf(&b, "if [ -e %s ]; then :\n", text.Quote(layer.While))
		for _, v := range layer.Variables {
			if !syntax.ValidName(v.Name) {
				return "", fmt.Errorf("%q cannot be the name of a variable", v.Name)
			}
			fmt.Fprintln(&b, export(v))
		}
	}
	return b.String() + strings.Repeat("fi\n", 1+len(layers)) + blockEnd, nil
}

func export(v link.Variable) string {
	if v.Separator == "" {
		return "export " + v.Name + "=" + text.Quote(v.Value)
	}
	// A list gets the value in front, unless it holds it already.
	return fmt.Sprintf(`case %[3]s"${%[1]s-}"%[3]s in *%[3]s%[2]s%[3]s*) export %[1]s ;; %[3]s%[3]s) export %[1]s=%[2]s ;; *) export %[1]s=%[2]s%[3]s"$%[1]s" ;; esac`,
		v.Name, text.Quote(v.Value), text.Quote(v.Separator))
}

func (s sessionShell) Sandbox() string {
	project := s.project
	if project == "" {
		project, _ = os.Getwd()
	}
	return sandboxOf(protection{Project: project, Transcript: s.transcript}.sources().Read())
}

func sandboxOf(stack settings.Stack) string {
	if file := stack.Sandbox(); file != "" || os.Getenv(sandboxVariable) == "1" {
		return cmp.Or(file, "$"+sandboxVariable) + " switches Claude Code's sandbox on"
	}
	return ""
}
