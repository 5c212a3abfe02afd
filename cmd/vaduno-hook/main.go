// A hook lives for a few milliseconds, so these settings skip start-up work that only a long process gains from:
// following a container's CPU limit, and naming memory regions.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0

// Command vaduno-hook is a spend firewall for AI agents.
// A host, such as Claude Code, runs it before and after every tool call.
package main

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/meter/fallback"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
)

func main() {
	args := os.Args[1:]
	if len(args) > 0 && args[0] == "hook" { // The host starts this twice for every tool call.
		growStack(0)
		code, ran := command.RunAlone(hookCommand(), args[1:])
		if ran {
			os.Exit(code)
		}
	}
	if len(args) == 3 && args[0] == meterctl.FallbackCommand {
		os.Exit(fallback.Main(meterctl.Session{Home: args[1], ID: args[2]}))
	}
	if len(args) == 0 && isTerminal(os.Stdin) {
		args = []string{"--help"}
	}
	os.Exit(command.Run(command.App("vaduno-hook", "a spend firewall for AI agents", commands()), "hook", args))
}

// growStack makes the runtime enlarge the stack once, while it holds few frames. Enlarging it step by step in deep
// calls reads the tables of every function on it, which costs a hook about 4% of its time.
//
//go:noinline
func growStack(i int) byte {
	if i == 0 { // The frame is reserved on entry, so it need not be touched.
		return 0
	}
	var frame [48 << 10]byte
	frame[i] = 1
	return frame[i/2]
}

// commands lists every command. The first group is what an owner needs from day to day.
func commands() []command.Group {
	run, meter := command.MeterCommands(handOver)
	group := func(purpose string, commands ...*cli.Command) command.Group {
		return command.Group{Purpose: purpose, Commands: commands}
	}
	return []command.Group{
		group("",
			initCommand(),
			doctorCommand(),
			run,
			runsCommand(),
			statusCommand(),
			reportCommand(),
			approvalsCommand(),
			approveCommand(),
			raiseCommand(),
			freezeCommand(),
		),
		group("try it, or take it out", demoCommand(), uninstallCommand()),
		group("look closer", entriesCommand(), logCommand(), meter),
		group("step in", rejectCommand(), withdrawCommand(), waitCommand(), notifyCommand(), unfreezeCommand(),
			resetCommand()),
		group("correct the books", releaseCommand(), settleCommand(), refundCommand(), recordCommand()),
		group("write and try rules", packsCommand(), checkCommand(), replayCommand(), suggestCommand()),
		group("share out a budget", grantCommand(), poolCommand(), envelopeCommand(), claimCommand()),
		group("keep the ledger", verifyCommand(), hydrateCommand(), exportCommand(), importCommand()),
		group("run by a host or a framework", hookCommand(), observeCommand(), streamCommand()),
	}
}

// handOver has vaduno-server run a command, because the command needs packages that would slow the hook's start.
func handOver(name string) cli.ActionFunc {
	start := meterctl.HandOver
	if name == "run" {
		start = meterctl.StandInFront
	}
	return func(*cli.Context) error {
		status, err := start()
		return cmp.Or[error](err, command.Exit(status))
	}
}
