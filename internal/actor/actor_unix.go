//go:build unix

package actor

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// OfProcess gives the account that this process runs as, and whether it owns the home. It asks id(1) for the name,
// because os/user either links the C library or trusts $USER, which an agent can set.
func OfProcess(home string) Actor {
	a := Actor{Name: strconv.Itoa(os.Geteuid())}
	id := exec.Command("/usr/bin/id", "-un")
	id.Env = []string{}
	name, err := id.Output()
	if err == nil {
		a.Name = strings.TrimSpace(string(name))
	}
	info, err := os.Stat(home)
	if err == nil {
		stat, ok := info.Sys().(*syscall.Stat_t)
		a.Owner = ok && int(stat.Uid) == os.Geteuid()
	}
	return a
}
