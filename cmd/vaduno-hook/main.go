// A process that lives three milliseconds need not follow its container's CPU limit, nor name its memory.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
//go:debug decoratemappings=0

// Command vaduno-hook is a spend firewall for AI agents: Claude Code runs it before and after every tool call.
package main

import (
	"cmp"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
)

func main() {
	args := os.Args[1:]
	if len(args) > 0 && args[0] == "hook" { // The host starts this twice for every tool call.
		if code, ran := command.RunAlone(hookCommand(), args[1:]); ran {
			os.Exit(code)
		}
	}
	if len(args) == 0 && isTerminal(os.Stdin) {
		args = []string{"--help"}
	}
	os.Exit(command.Run(&cli.App{Name: "vaduno-hook", Usage: "a spend firewall for AI agents", Commands: commands()}, "hook", args))
}

// commands lists every command under the heading that help shows it with.
func commands() (all []*cli.Command) {
	add := func(category string, commands ...*cli.Command) {
		for _, c := range commands {
			c.Category = category
		}
		all = append(all, commands...)
	}
	add("1. Set up", demoCommand(), initCommand(), doctorCommand(), uninstallCommand())
	run, meter := command.MeterCommands(func(string) cli.ActionFunc { return handOver })
	add("2. Meter scripts", run, meter)
	add("3. Write rules", packsCommand(), checkCommand(), replayCommand(), suggestCommand())
	add("4. Look", statusCommand(), entriesCommand(), logCommand())
	add("5. Step in", approvalsCommand(), approveCommand(), rejectCommand(), releaseCommand(), settleCommand(), refundCommand(),
		freezeCommand(), unfreezeCommand(), resetCommand())
	add("6. Delegate", grantCommand(), poolCommand(), envelopeCommand(), claimCommand())
	add("7. Keep the ledger", verifyCommand(), hydrateCommand(), exportCommand(), importCommand())
	add("8. Run by the host", hookCommand(), observeCommand(), streamCommand())
	return all
}

// handOver leaves a command to vaduno-server, which links what the hook must not.
func handOver(*cli.Context) error {
	status, err := link.HandOver()
	return cmp.Or[error](err, command.Exit(status))
}
