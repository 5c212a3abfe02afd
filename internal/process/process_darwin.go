package process

import (
	"encoding/binary"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const zombie = 5

func describe(pid int) (parent int, name string, alive bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid == 0 {
		return 0, "", false
	}
	return int(info.Eproc.Ppid), unix.ByteSliceToString(info.Proc.P_comm[:]), info.Proc.P_stat != zombie
}

func commandLine(pid int) string {
	block := environment(pid)
	if len(block) < 4 {
		return ""
	}
	words := strings.FieldsFunc(string(block[4:]), func(r rune) bool { return r == 0 })
	return strings.Join(words[:min(len(words), 1+int(binary.NativeEndian.Uint32(block)))], "\x00")
}

// environment gives the number of arguments, the program's path, the arguments and then the variables.
func environment(pid int) []byte {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return block
}

func all() (pids []int) {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for i := range infos {
		pids = append(pids, int(infos[i].Proc.P_pid))
	}
	return pids
}
