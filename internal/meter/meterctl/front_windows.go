package meterctl

import (
	"os"
	"os/exec"
	"os/signal"
)

// StandInFront is [HandOver], because on Windows a run waits in place for the answers that outlast its command.
func StandInFront() (int, error) { return HandOver() }

// Front stands for the process that started the run.
type Front struct{}

// FindFront gives this process's front.
func FindFront() Front { return Front{} }

// Run runs a command. The console sends its Ctrl-C to the command too.
func (Front) Run(cmd *exec.Cmd) (Ending, error) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	err := cmd.Run()
	if cmd.ProcessState == nil {
		return Ending{}, err
	}
	return Ending{Status: cmd.ProcessState.ExitCode()}, nil
}

// Dismiss gives a channel that tells of the next Ctrl-C.
func (Front) Dismiss(Ending) <-chan os.Signal {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt)
	return stop
}

// Finish gives the exit status, which on Windows also says whether Ctrl-C ended the command.
func (e Ending) Finish() int { return e.Status }
