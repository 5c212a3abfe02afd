package meterctl

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// HandOver runs vaduno-server with this process's arguments, and gives its exit status.
func HandOver() (int, error) {
	server, err := Server()
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(server, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	ending, err := Front{}.Run(cmd)
	return ending.Status, err
}

// Detach makes a command outlive this process and its console.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}

// resume does nothing, because Windows stops no process by a signal.
func resume(*os.Process) {}
