package doctor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const probeWait = 10 * time.Second

// probe checks a registration's program, and then runs it as the host would, on a call that it must deny.
func (e *exam) probe(ctx context.Context, h host.Hook) (found host.Findings) {
	if filepath.IsAbs(h.Binary) && !strings.Contains(h.Command, "$") {
		_, err := exec.LookPath(h.Binary)
		if errors.Is(err, fs.ErrNotExist) {
			found.Add(host.Fault, "binary", h.Repair, "The program %s, which %s registers, is missing.", h.Binary,
				h.File)
			return found
		} else if err != nil {
			found.Add(host.Fault, "binary", "chmod +x "+text.Quote(h.Binary),
				"The program %s, which %s registers, is not executable.", h.Binary, h.File)
			return found
		}
		found = othersWrite(h.Binary)
	}
	if !e.trusts(h) {
		found.Add(host.Fault, "probe", "read the command, then: vaduno-hook doctor --settings "+text.Quote(h.File),
			"The command in %s was not run, because it starts a program that the project chooses, "+
				"so nothing is proved.", h.File)
		return found
	}
	stdout, output := e.run(ctx, h)
	switch reason := h.Denial(stdout); {
	case reason == "":
		found.Add(host.Fault, "probe", h.Repair, "The command in %s did not answer the probe with a denial: %s", h.File,
			text.Clip(output, 300))
	// A broken home is reported separately.
	case strings.Contains(reason, host.ProbeReason), h.Home != "" && broken(e.examine(ctx, h.Home)):
		found.Add(host.OK, "probe", "", "The command in %s ran and denied the probe.", h.File)
	default:
		found.Add(host.Fault, "probe", "mend the cause, then: "+h.Repair,
			"The command in %s runs, but would deny every payment: %s", h.File, report.Unsigned(reason))
	}
	return found
}

// trusts reports whether a command is safe to run. Examining a cloned project must not run that project's code.
func (e *exam) trusts(h host.Hook) bool {
	if !h.FromProject || h.File == e.File {
		return true
	}
	self, _ := os.Executable()
	binary, _ := filepath.EvalSymlinks(h.Binary)
	project, _ := filepath.EvalSymlinks(e.Project)
	installed := filepath.IsAbs(binary) && strings.TrimSuffix(filepath.Base(binary), ".exe") == "vaduno-hook" &&
		!strings.HasPrefix(binary, project+string(filepath.Separator))
	plain := strings.HasPrefix(h.Command, text.Quote(h.Binary)+" hook ") &&
		!strings.ContainsAny(strings.TrimSuffix(h.Command, hookfile.Block), "$`<>")
	return plain && (installed || disk.Same(h.Binary, self))
}

// run gives the command's standard output, and all that it printed along with how it ended.
func (e *exam) run(ctx context.Context, h host.Hook) (reply []byte, output string) {
	ctx, cancel := context.WithTimeout(ctx, probeWait)
	defer cancel()
	sh := "/bin/sh"
	if runtime.GOOS == "windows" {
		sh = "sh"
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, sh, "-c", h.Command)
	words, fallback := hookfile.Words(h.Command)
	if runtime.GOOS == "windows" && len(words) > 0 && !fallback {
		cmd = exec.CommandContext(ctx, words[0], words[1:]...) // Windows may have no sh, and this form needs none.
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(h.Probe), &stdout, &stderr, time.Second
	cmd.Dir, cmd.Env = e.Project, append(os.Environ(), h.Env...)
	err := cmd.Run()
	output = strings.TrimSpace(stdout.String() + " " + stderr.String())
	if err = cmp.Or(ctx.Err(), err); err != nil {
		output = strings.TrimSpace(output + " (" + err.Error() + ")")
	}
	return stdout.Bytes(), cmp.Or(output, "it printed nothing")
}
