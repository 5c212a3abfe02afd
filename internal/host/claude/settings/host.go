package settings

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"time"
)

// Host is the version of an installed Claude Code. The zero value is one that could not be found.
type Host [3]int

// AskHost runs a claude program, by name or path, for its version.
func AskHost(ctx context.Context, program string) (h Host) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err == nil {
		_, err = fmt.Sscanf(string(out), "%d.%d.%d", &h[0], &h[1], &h[2])
	}
	if err != nil {
		return Host{}
	}
	return h
}

// Known reports whether a host was found.
func (h Host) Known() bool { return h != Host{} }

// HasSkillEvent reports whether the host is one that is known to send PreSkillShellCommand.
func (h Host) HasSkillEvent() bool { return slices.Compare(h[:], []int{2, 1, 358}) >= 0 }

func (h Host) String() string { return fmt.Sprintf("%d.%d.%d", h[0], h[1], h[2]) }
