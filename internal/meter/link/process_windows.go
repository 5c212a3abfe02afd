package link

import (
	"os"
	"os/exec"
	"os/signal"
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
	return Foreground(cmd)
}

// Detach makes a command outlive this process and its console.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}

// Foreground runs a command and gives its exit status. The console sends its Ctrl-C to the command too.
func Foreground(cmd *exec.Cmd) (int, error) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, err
	}
	return cmd.ProcessState.ExitCode(), nil
}

// EndLike does nothing, because on Windows the exit status says that Ctrl-C ended a command.
func EndLike(*exec.Cmd) {}
