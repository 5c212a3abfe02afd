package doctor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude/settings"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const probeWait = 10 * time.Second

// probe runs a registration's command as the host would, on a call that it must deny.
func (e *exam) probe(ctx context.Context, r registration) {
	fix, file := r.command("init"), r.file.Path
	if filepath.IsAbs(r.Binary) && !strings.Contains(r.Command, "$") {
		switch _, err := exec.LookPath(r.Binary); {
		case errors.Is(err, fs.ErrNotExist):
			e.add(Fault, "binary", fix, "The program %s, which %s registers, is missing.", r.Binary, file)
			return
		case err != nil:
			e.add(Fault, "binary", "chmod +x "+settings.Quote(r.Binary), "The program %s, which %s registers, is not executable.", r.Binary, file)
			return
		}
		e.othersWrite(r.Binary)
	}
	if !e.trusts(r) {
		e.add(Fault, "probe", "read the command, then: vaduno-hook doctor --settings "+settings.Quote(file),
			"The command in %s was not run, because it starts a program that the project chooses, so nothing is proved.", file)
		return
	}
	reason, output := e.run(ctx, r)
	code, _, _ := strings.Cut(strings.TrimPrefix(reason, "vaduno: "), ":")
	switch policy.Code(code) {
	case policy.RuleDenied, policy.Frozen:
		e.add(OK, "probe", "", "The command in %s ran and denied the probe.", file)
	case "":
		e.add(Fault, "probe", fix, "The command in %s did not answer the probe with a denial: %s", file, text.Clip(output, 300))
	default:
		e.add(Fault, "probe", "mend the cause, then: "+fix, "The command in %s runs, but would deny every payment: %s", file, strings.TrimPrefix(reason, "vaduno: "))
	}
}

// trusts keeps a look at a cloned project from running that project's code.
func (e *exam) trusts(r registration) bool {
	if r.file.Scope != settings.Project && r.file.Scope != settings.Local || r.file.Path == e.Extra {
		return true
	}
	self, _ := os.Executable()
	binary, _ := filepath.EvalSymlinks(r.Binary)
	project, _ := filepath.EvalSymlinks(e.Project)
	installed := filepath.IsAbs(binary) && strings.TrimSuffix(filepath.Base(binary), ".exe") == "vaduno-hook" &&
		!strings.HasPrefix(binary, project+string(filepath.Separator))
	plain := strings.HasPrefix(r.Command, settings.Quote(r.Binary)+" hook ") && !strings.ContainsAny(r.Command, "$`<>")
	return plain && (installed || sameFile(r.Binary, self))
}

// run gives the reason of a denial that the host would obey, or else all that the command said.
func (e *exam) run(ctx context.Context, r registration) (reason, output string) {
	payload, err := wire.Encode(map[string]any{
		"hook_event_name": claude.PreToolUse, "session_id": "doctor", "tool_use_id": "probe-" + rand.Text(),
		"tool_name": host.ProbeTool, "tool_input": struct{}{}, "cwd": e.Project,
	})
	if err != nil {
		return "", err.Error()
	}
	ctx, cancel := context.WithTimeout(ctx, probeWait)
	defer cancel()
	sh := "/bin/sh"
	if runtime.GOOS == "windows" {
		sh = "sh"
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, sh, "-c", r.Command)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = bytes.NewReader(payload), &stdout, &stderr, time.Second
	cmd.Dir, cmd.Env = e.Project, append(append(os.Environ(), "CLAUDE_PROJECT_DIR="+e.Project), r.env...)
	err = cmd.Run()
	var reply struct {
		Output struct {
			Decision string `json:"permissionDecision"`
			Reason   string `json:"permissionDecisionReason"`
		} `json:"hookSpecificOutput"`
	}
	if wire.Decode(stdout.Bytes(), &reply) == nil && reply.Output.Decision == "deny" && strings.HasPrefix(reply.Output.Reason, "vaduno: ") {
		return reply.Output.Reason, ""
	}
	output = strings.TrimSpace(stdout.String() + " " + stderr.String())
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return "", strings.TrimSpace(output + " (" + err.Error() + ")")
	}
	return "", cmp.Or(output, "it printed nothing")
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
