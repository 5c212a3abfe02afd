package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

func read(pid int, file string) []byte {
	content, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	return content
}

func describe(pid int) (parent int, name string, alive bool) {
	// The file reads "PID (NAME) STATE PARENT …", and a name may hold any character.
	_, stat, _ := strings.Cut(string(read(pid, "stat")), "(")
	end := strings.LastIndexByte(stat, ')')
	var state string
	if _, err := fmt.Sscan(stat[end+1:], &state, &parent); err != nil || end < 0 {
		return 0, "", false
	}
	return parent, stat[:end], state != "Z"
}

func commandLine(pid int) string { return string(read(pid, "cmdline")) }

func environment(pid int) []byte { return read(pid, "environ") }

func all() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
