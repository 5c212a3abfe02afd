//go:build unix

package meterctl

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A run's meter may have to stay for answers and jobs that outlast its command, and the user's shell must not wait.
// So 'vaduno-hook run' stays as a front, and starts the meter, which starts the command. A socket joins the two:
// the front sends each signal that it gets, and the meter sends the command's ending if it has to stay behind.

// frontVariable holds the number of the meter's end of that socket.
const frontVariable = "VADUNO_RUN_FRONT"

// StandInFront runs vaduno-server with this process's arguments, and gives the exit status of the run.
func StandInFront() (int, error) {
	server, err := Server()
	if err != nil {
		return 0, err
	}
	// The meter's end is inherited under its own number, since the command may need those that the shell gave it.
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, err
	}
	syscall.CloseOnExec(ends[0])
	socket := os.NewFile(uintptr(ends[0]), "meter")
	meter := exec.Command(server, os.Args[1:]...)
	meter.Args[0], meter.Env = "vaduno-hook", append(os.Environ(), fmt.Sprint(frontVariable, "=", ends[1]))
	meter.Stdin, meter.Stdout, meter.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := catchSignals()
	if err := meter.Start(); err != nil {
		return 0, err
	}
	_ = syscall.Close(ends[1])
	go relay(signals, func(s syscall.Signal) { _, _ = socket.Write([]byte{byte(s)}) })
	var told [2]byte
	_, err = io.ReadFull(socket, told[:])
	if err == nil {
		return Ending{Status: int(told[0]), interrupted: told[1] == 1}.Finish(), nil
	}
	ending, err := wait(meter)
	if err == nil && !meter.ProcessState.Exited() && !ending.interrupted {
		fmt.Fprintln(os.Stderr,
			"vaduno: the meter was killed, so the command can no longer reach the network. What it held and had not "+
				"reported now counts as an estimate: 'vaduno-hook entries --estimates' lists it, "+
				"and 'vaduno-hook settle ID --amount N' corrects it.")
	}
	return ending.Finish(), err
}

// Front is the meter's side. It also works where vaduno-server was started with no front.
type Front struct{ socket *os.File }

// FindFront gives this process's front, and hides it from the programs that this process starts.
func FindFront() Front {
	fd, err := strconv.Atoi(os.Getenv(frontVariable))
	if err != nil {
		return Front{}
	}
	_ = os.Unsetenv(frontVariable)
	syscall.CloseOnExec(fd)
	return Front{os.NewFile(uintptr(fd), "front")}
}

// Run runs a command, and passes signals on to it. If the front is killed, the run is over though the command goes on.
func (f Front) Run(cmd *exec.Cmd) (Ending, error) {
	signals := catchSignals()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A summary that nobody reads must not end the meter.
	if err := cmd.Start(); err != nil {
		return Ending{}, err
	}
	passOn := func(s syscall.Signal) { _ = cmd.Process.Signal(s) }
	if f.socket == nil {
		go relay(signals, passOn)
		return wait(cmd)
	}
	ended, gone := make(chan Ending, 2), make(chan struct{})
	go func() {
		for s := make([]byte, 1); ; passOn(syscall.Signal(s[0])) {
			if _, err := io.ReadFull(f.socket, s); err != nil {
				ended <- Ending{Status: 128 + int(syscall.SIGKILL), Abandoned: gone}
				return
			}
		}
	}()
	go func() {
		ending, _ := wait(cmd) // Waiting for a child that has started does not fail.
		ended <- ending
		close(gone)
	}()
	return <-ended, nil
}

// Dismiss lets the front exit while this process stays. It detaches this process from the terminal and from whoever
// reads its output. The channel receives a signal to stop.
func (f Front) Dismiss(e Ending) <-chan os.Signal {
	stop := make(chan os.Signal, 1)
	if f.socket == nil {
		signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
		return stop
	}
	_, _ = syscall.Setsid()
	signal.Notify(stop, syscall.SIGTERM)
	dropInherited()
	told := []byte{byte(e.Status), 0}
	if e.interrupted {
		told[1] = 1
	}
	_, _ = f.socket.Write(told) // A front that was killed need not be told.
	return stop
}

// dropInherited points every file that this process inherited at the null device. Those that it opened itself are
// marked to be closed on exec.
func dropInherited() {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer func() { _ = null.Close() }()
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Dup2(int(null.Fd()), fd)
		}
	}
}

// catchSignals keeps signals from ending this process from now on, so that a late one cannot interrupt the settling.
func catchSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{
		syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2,
	} {
		if !signal.Ignored(s) { // Under nohup, the command must go on ignoring it too.
			signal.Notify(signals, s)
		}
	}
	return signals
}

// relay passes on each signal that the terminal has not given the command already.
func relay(signals <-chan os.Signal, passOn func(syscall.Signal)) {
	for s := range signals {
		fromKeyboard := s == syscall.SIGINT || s == syscall.SIGQUIT
		if !fromKeyboard || !ownsTerminal() {
			passOn(s.(syscall.Signal))
		}
	}
}

func wait(cmd *exec.Cmd) (Ending, error) {
	err := cmd.Wait()
	if cmd.ProcessState == nil {
		return Ending{}, err
	}
	status := cmd.ProcessState.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		return Ending{Status: 128 + int(status.Signal()), interrupted: status.Signal() == syscall.SIGINT}, nil
	}
	return Ending{Status: cmd.ProcessState.ExitCode()}, nil
}

// Finish gives the exit status. If Ctrl-C ended the command at a terminal, it ends this process by the same signal,
// because only that stops a shell's loop from starting its next run.
func (e Ending) Finish() int {
	if e.interrupted && ownsTerminal() {
		signal.Reset(syscall.SIGINT)
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(time.Second) // The signal may arrive on another thread.
	}
	return e.Status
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
