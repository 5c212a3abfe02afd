//go:build unix

package meterctl

import (
	"os"
	"os/exec"
	"syscall"
)

// HandOver replaces this process with vaduno-server, which gets the same arguments. It returns only on failure.
func HandOver() (int, error) {
	server, err := Server()
	if err != nil {
		return 0, err
	}
	return 0, syscall.Exec(server, append([]string{"vaduno-hook"}, os.Args[1:]...), os.Environ())
}

// Detach makes a command outlive this process and its terminal.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// resume lets a process go on that was stopped by a signal.
func resume(p *os.Process) { _ = p.Signal(syscall.SIGCONT) }
