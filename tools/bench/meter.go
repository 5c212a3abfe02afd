//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const unbounded = 1_000_000_000

func printRow(figure, measured, target string) {
	fmt.Printf("| %s | %s | %s |\n", figure, measured, target)
}

func (b bench) measureMeter() {
	rig := must(providers.Start(string(b)))
	defer rig.Close()
	all := []*proxy{b.startMeter(rig, b.newHome("speed", unbounded)), b.startBare(rig)}
	if *portkey != "" {
		all = append(all, b.startPortkey(rig, *portkey))
	}
	fmt.Print("| Figure | Measured | Target |\n|---|---|---|\n")
	compareLatency(all)
	compareRates(all)
	for _, p := range all {
		p.stop()
	}
	b.measureEndurance()
	b.measureStart()
}

func compareLatency(all []*proxy) {
	for i, figure := range []string{"median time of a small request", "median time to a stream's first chunk"} {
		stream, s := i == 1, samples{}
		var steps []func(int)
		for _, p := range all[:2] {
			steps = append(steps, func(int) {
				began := time.Now()
				body := p.open(stream)
				took := time.Since(began)
				if finish(body); !stream {
					took = time.Since(began)
				}
				s[p.name] = append(s[p.name], took)
			})
		}
		interleave(10**runs, steps...)
		own, bare := quantile(s[all[0].name], 0.5), quantile(s[all[1].name], 0.5)
		printRow(figure, fmt.Sprintf("%d µs, %.2f × the bare proxy's %d µs", own.Microseconds(), float64(own)/float64(bare), bare.Microseconds()), "at most 1.25 ×")
	}
}

// load sends requests from 64 clients for as long as more says so, and gives their number.
func load(p *proxy, stream bool, more func(sent int64) bool) int64 {
	var started, done atomic.Int64
	var clients sync.WaitGroup
	for range 64 {
		clients.Go(func() {
			for more(started.Add(1)) {
				finish(p.open(stream))
				done.Add(1)
			}
		})
	}
	clients.Wait()
	return done.Load()
}

func compareRates(all []*proxy) {
	for i, kind := range []string{"plain", "streamed"} {
		rates := make([][]float64, len(all))
		var steps []func(int)
		for n, p := range all {
			steps = append(steps, func(int) {
				began := time.Now()
				sent := load(p, i == 1, func(int64) bool { return time.Since(began) < time.Second })
				rates[n] = append(rates[n], float64(sent)/time.Since(began).Seconds())
			})
		}
		interleave(*seconds, steps...)
		median := func(n int) float64 { slices.Sort(rates[n]); return rates[n][len(rates[n])/2] }
		measured := fmt.Sprintf("%.0f, %.0f%% of the bare proxy's %.0f", median(0), 100*median(0)/median(1), median(1))
		if len(all) > 2 {
			measured += fmt.Sprintf(", %.1f × Portkey's %.0f", median(0)/median(2), median(2))
		}
		printRow("requests a second, 64 clients, "+kind, measured, "at least 70%, and 5 ×")
	}
}

// measureEndurance gives a new meter a long run of requests, and then a thousand streams at once.
func (b bench) measureEndurance() {
	rig, home := must(providers.Start(string(b))), b.newHome("endurance", unbounded)
	defer rig.Close()
	meter := b.startMeter(rig, home)
	var memory []string
	for part := range 4 {
		load(meter, part%2 == 1, func(sent int64) bool { return sent <= int64(*requests/4) })
		memory = append(memory, fmt.Sprintf("%.0f", memoryMB(meter.cmd.Process.Pid, "VmRSS")))
	}
	printRow(fmt.Sprintf("memory after each quarter of %d requests", *requests), fmt.Sprintf("%s, %s, %s and %s MB", memory[0], memory[1], memory[2], memory[3]), "flat")
	printRow("journal rows for those requests", fmt.Sprint(bytes.Count(b.hook(home, "log", "--json"), []byte("\n"))), "fewer than 5,000")

	release := make(chan struct{})
	rig.Hook(func(c *providers.Call) {
		c.BeforeEvent = func(n int) {
			if n == 2 {
				<-release
			}
		}
	})
	streams := make([]io.ReadCloser, 1000)
	for i := range streams {
		streams[i] = meter.open(true)
	}
	printRow("memory with 1,000 open streams", fmt.Sprintf("%.0f MB", memoryMB(meter.cmd.Process.Pid, "VmRSS")), "at most 150 MB")
	close(release)
	for _, body := range streams {
		finish(body)
	}
	meter.stop()
	var status guard.Status
	check(wire.Decode(b.hook(home, "status", "--json"), &status))
	printRow("the ledger, after all of these", fmt.Sprintf("%s USD, and the provider's bill %s", status.Limits[0].Spent, policy.Amount(rig.Total().Micros())), "equal")
}

// measureStart times whole processes: a run of nothing, and a free shell call in a session with and without the meter.
func (b bench) measureStart() {
	plain, metered := b.newHome("plain", unbounded), b.newHome("metered", unbounded)
	b.hook(metered, "init", "--no-register", "--meter")
	session := b.command(metered, toolCall{}.payload("SessionStart", 0))
	session.Env = append(session.Env, "CLAUDE_ENV_FILE="+b.path("session.sh"))
	if check(session.Run()); len(must(os.ReadFile(b.path("session.sh")))) == 0 {
		panic("the session is not metered")
	}
	defer b.hook(metered, "meter", "stop")
	s := samples{}
	hook := func(name, home string) func(int) {
		return func(int) { s[name] = append(s[name], b.time(home, line.payload("PreToolUse", 0))) }
	}
	interleave(*runs, hook("floor", ""), hook("plain", plain), hook("metered", metered), func(int) {
		cmd, began := exec.Command(b.path("vaduno-hook"), "run", "--home", plain, "--", "/bin/true"), time.Now()
		cmd.Env = []string{"HOME=" + string(b)}
		check(cmd.Run())
		s["run"] = append(s["run"], time.Since(began))
	})
	floor, run, extra := quantile(s["floor"], 0.5), quantile(s["run"], 0.5), quantile(s["metered"], 0.5)-quantile(s["plain"], 0.5)
	printRow("`run -- true`", fmt.Sprintf("%s, %.1f floors", ms(run), float64(run)/float64(floor)), "at most 30 floors")
	printRow("what `sessions = true` adds to a free shell call", fmt.Sprintf("%s, %.2f floors", ms(extra), float64(extra)/float64(floor)), "at most 0.15 floors")
}
