//go:build unix

package link

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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

// Foreground runs a command, passes signals on to it, and gives its exit status as a shell would.
func Foreground(cmd *exec.Cmd) (int, error) {
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(s) { // Under nohup, the command must go on ignoring it too.
			signal.Notify(signals, s) // This lasts, so that a late signal cannot interrupt the settling.
		}
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	go func() {
		for s := range signals {
			if fromKeyboard := s == syscall.SIGINT || s == syscall.SIGQUIT; !fromKeyboard || !ownsTerminal() {
				_ = cmd.Process.Signal(s)
			}
		}
	}()
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// EndLike ends this process by Ctrl-C if that is what ended its command at a terminal. A shell's loop stops only for that:
// after a plain exit status it would start its next run.
func EndLike(cmd *exec.Cmd) {
	if cmd.ProcessState == nil {
		return
	}
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() && status.Signal() == syscall.SIGINT && ownsTerminal() {
		signal.Reset(syscall.SIGINT)
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(time.Second) // The signal may arrive on another thread.
	}
}

// ownsTerminal reports whether the terminal sends its Ctrl-C to this process's group, which the command is in as well.
func ownsTerminal() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer func() { _ = tty.Close() }()
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}
