//go:build linux

// Command bench prints the tables of docs/reference/performance.md:
//
//	go run ./tools/bench         the hook, beside an empty program, and then the table of -hosts
//	go run ./tools/bench -hosts  a free call on each host, beside Claude Code's
//	go run ./tools/bench -agent  a free call with the agent's own use counted, beside one without
//	go run ./tools/bench -team   the server, beside pgbench
//	go run ./tools/bench -meter  the meter, beside a bare proxy and Portkey's gateway
//	go run ./tools/bench -report a report over a million payments, locally and on PostgreSQL
//
// For a quick look at the meter, add flags such as -parts times,rates -runs 100 -seconds 3.
//
// For -portkey DIR, install the gateway as below. Newer versions of the second package break its streams.
//
//	npm install --prefix DIR --ignore-scripts --legacy-peer-deps @portkey-ai/gateway@1.15.2 @hono/node-server@1.13.7
package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/testkit/build"
	"github.com/vaduno/vaduno-hook/internal/testkit/loopback"
)

var (
	onHosts = flag.Bool("hosts", false, "measure only a free call on each host")
	ownUse  = flag.Bool("agent", false, "measure a free call with the agent's own use counted")
	team    = flag.Bool("team", false, "measure the server on PostgreSQL")
	meter   = flag.Bool("meter", false, "measure the meter, with loopback as the only network")
	reports = flag.Bool("report", false, "measure reports over the long ledger, locally and on PostgreSQL")
	portkey = flag.String("portkey", "", "the `folder` in which npm installed Portkey's gateway")
	parts   = flag.String("parts", "times,rates,memory,endurance,start,catch",
		"the parts of the meter's table to measure")
	api      = flag.String("api", "messages", "the API of the agent's request: messages, responses or chat")
	burst    = flag.Int("burst", agentEvents, "how many events the provider sends at once, after a stream's first")
	requests = flag.Int("requests", 1_000_000, "requests in the meter's long run")
	isolated = flag.String("isolated", "",
		"set by the program itself: the folder of the programs, inside the network namespace")
	runs     = flag.Int("runs", 400, "runs of each case of the hook, and of the meter's times")
	payments = flag.Int("payments", 1_000_000, "payments in the long ledger")
	seconds  = flag.Int("seconds", 15, "the length of each run of the server, and of each proxy under load")
	client   = flag.Bool("client", false, "set by the program itself: be the client that is timed under the catch")
	keep     = flag.Bool("keep", false, "keep the programs and homes, for profiling")
)

func main() {
	flag.Parse()
	if *client {
		beClient()
		return
	}
	if *isolated != "" {
		check(loopback.Raise())
		bench(*isolated).measureMeter()
		return
	}
	dir := must(os.MkdirTemp("", "vaduno-bench"))
	if *keep {
		fmt.Fprintln(os.Stderr, "keeping", dir)
	} else {
		defer func() { check(os.RemoveAll(dir)) }()
	}
	b := bench(dir)
	check(build.AsReleased(dir, build.Hook, build.Server, "tools/bench/floor", "tools/bench/bare"))
	switch {
	case *onHosts:
		b.measureHosts()
	case *ownUse:
		b.measureOwnUse()
	case *team:
		b.measureTeam()
	case *reports:
		b.measureReport()
	case *meter:
		inside := exec.Command(must(os.Executable()), append(os.Args[1:], "-isolated", dir)...)
		inside.Stdout, inside.Stderr = os.Stdout, os.Stderr
		check(loopback.Start(inside))
		check(inside.Wait())
	default:
		b.measureHook()
		fmt.Println()
		b.measureHosts()
	}
}

// bench is the folder of the programs and their homes.
type bench string

func (b bench) path(name string) string { return filepath.Join(string(b), name) }

// check panics on an error, which makes the measurement worthless. Unlike os.Exit, a panic runs the deferred clean-up.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func quantile(samples []time.Duration, q float64) time.Duration {
	slices.Sort(samples)
	return samples[int(q*float64(len(samples)-1))]
}

func ms(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
