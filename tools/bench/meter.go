//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const unbounded = 1_000_000_000

func printRow(figure, measured, target string) {
	fmt.Printf("| %s | %s | %s |\n", figure, measured, target)
}

func (b bench) measureMeter() {
	fmt.Print("| Figure | Measured | Target |\n|---|---|---|\n")
	for part := range strings.SplitSeq(*parts, ",") {
		switch part {
		case "times":
			b.compare(compareTimes)
		case "rates":
			b.compare(compareRates)
		case "memory":
			b.measureMemory()
		case "endurance":
			b.measureEndurance()
		case "start":
			b.measureStart()
		case "catch":
			b.measureCatch()
		default:
			panic("-parts has no " + part)
		}
	}
}

// compare measures each exchange through the meter, the bare proxy and perhaps Portkey's gateway, in that order.
func (b bench) compare(measure func(all []*proxy, e exchange)) {
	rig := must(providers.Start(string(b)))
	defer rig.Close()
	exchanges := []exchange{smallChat(false), smallChat(true), agentTurn(*api, false), agentTurn(*api, true)}
	answerCheaply(rig, exchanges...)
	home := b.newHome("speed", unbounded)
	defer func() { check(os.RemoveAll(home)) }()
	all := []*proxy{b.startMeter(rig, home), b.startBare(rig)}
	if *portkey != "" {
		all = append(all, b.startPortkey(rig, *portkey))
	}
	for _, e := range exchanges {
		if e.url == chatURL {
			measure(all, e)
		} else {
			measure(all[:2], e) // The gateway is set up only for chat.
		}
	}
	for _, p := range all {
		p.stop()
	}
}

func compareTimes(all []*proxy, e exchange) {
	first, whole := samples{}, samples{}
	var steps []func(int)
	for _, p := range all[:2] {
		steps = append(steps, func(int) {
			began := time.Now()
			body := p.open(e)
			first[p.name] = append(first[p.name], time.Since(began))
			finish(body)
			whole[p.name] = append(whole[p.name], time.Since(began))
		})
	}
	rounds := *runs
	if len(e.body) < agentBytes {
		rounds *= 10
	}
	interleave(rounds, steps...)
	printMedian := func(figure string, s samples) {
		own, bare := quantile(s[all[0].name], 0.5), quantile(s[all[1].name], 0.5)
		printRow(figure+", "+e.name, fmt.Sprintf("%d µs, %.2f × the bare proxy's %d µs",
			own.Microseconds(), float64(own)/float64(bare), bare.Microseconds()), "at most 1.15 ×")
	}
	printMedian("median time", whole)
	if strings.HasSuffix(e.name, "streamed") {
		printMedian("median time to the first chunk", first)
	}
}

// load sends requests from several clients for as long as more says so, and gives their number.
func load(p *proxy, e exchange, clients int, more func(sent int64) bool) int64 {
	var started, done atomic.Int64
	var sending sync.WaitGroup
	for range clients {
		sending.Go(func() {
			for more(started.Add(1)) {
				finish(p.open(e))
				done.Add(1)
			}
		})
	}
	sending.Wait()
	return done.Load()
}

// compareRates also gives each proxy's own CPU time, which other work on the machine disturbs less than a rate.
func compareRates(all []*proxy, e exchange) {
	rates, cpu := make([][]float64, len(all)), samples{}
	var steps []func(int)
	for n, p := range all {
		steps = append(steps, func(int) {
			began, used := time.Now(), cpuTime(p.pid)
			sent := load(p, e, 64, func(sent int64) bool { return sent == 1 || time.Since(began) < time.Second })
			rates[n] = append(rates[n], float64(sent)/time.Since(began).Seconds())
			cpu[p.name] = append(cpu[p.name], (cpuTime(p.pid)-used)/time.Duration(sent))
		})
	}
	interleave(*seconds, steps...)
	median := func(n int) float64 { return slices.Sorted(slices.Values(rates[n]))[len(rates[n])/2] }
	measured := fmt.Sprintf("%.0f, %.0f%% of the bare proxy's %.0f", median(0), 100*median(0)/median(1), median(1))
	if len(all) > 2 {
		measured += fmt.Sprintf(", %.1f × Portkey's %.0f", median(0)/median(2), median(2))
	}
	measured += fmt.Sprintf("; %d µs of CPU time for each, against %d",
		quantile(cpu[all[0].name], 0.5).Microseconds(), quantile(cpu[all[1].name], 0.5).Microseconds())
	printRow("requests a second, 64 clients, "+e.name, measured, "at least 85%")
}

// cpuTime gives a process's user and system time so far. Linux tells them in hundredths of a second.
func cpuTime(pid int) time.Duration {
	_, stat, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))), ") ")
	fields := strings.Fields(stat)
	return time.Duration(must(strconv.Atoi(fields[11]))+must(strconv.Atoi(fields[12]))) * 10 * time.Millisecond
}

// measureEndurance gives a new meter a long run of requests, and then a thousand streams at once.
func (b bench) measureEndurance() {
	rig, home := must(providers.Start(string(b))), b.newHome("endurance", unbounded)
	defer rig.Close()
	meter := b.startMeter(rig, home)
	var memory []string
	for part := range 4 {
		load(meter, smallChat(part%2 == 1), 64, func(sent int64) bool { return sent <= int64(*requests/4) })
		memory = append(memory, fmt.Sprintf("%.0f", memoryMB(meter.pid, "VmRSS")))
	}
	printRow(fmt.Sprintf("memory after each quarter of %d requests", *requests),
		fmt.Sprintf("%s, %s, %s and %s MB", memory[0], memory[1], memory[2], memory[3]), "flat")
	printRow("journal rows for those requests", fmt.Sprint(bytes.Count(b.hook(home, "log", "--json"), []byte("\n"))),
		"fewer than 5,000")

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
		streams[i] = meter.open(smallChat(true))
	}
	printRow("memory with 1,000 open streams", fmt.Sprintf("%.0f MB", memoryMB(meter.pid, "VmRSS")), "at most 150 MB")
	close(release)
	for _, body := range streams {
		finish(body)
	}
	meter.stop()
	var status budget.Status
	check(wire.Decode(b.hook(home, "status", "--json"), &status))
	printRow("the ledger, after all of these", fmt.Sprintf("%s USD, and the provider's bill %s", status.Limits[0].Spent,
		policy.Amount(rig.Total().Micros())), "equal")
}

// measureStart times whole processes: a run of nothing, and a free shell call in a session with and without the meter.
func (b bench) measureStart() {
	plain, metered := b.newHome("plain", unbounded), b.newHome("metered", unbounded)
	b.hook(metered, "init", "--no-register", "--meter")
	session := b.command(metered, toolCall{}.payload("SessionStart", 0))
	session.Env = append(session.Env, "CLAUDE_ENV_FILE="+b.path("session.sh"))
	check(session.Run())
	if len(must(os.ReadFile(b.path("session.sh")))) == 0 {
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
	floor, run, extra := quantile(s["floor"], 0.5), quantile(s["run"], 0.5),
		quantile(s["metered"], 0.5)-quantile(s["plain"], 0.5)
	printRow("`run -- true`", fmt.Sprintf("%s, %.1f floors", ms(run), float64(run)/float64(floor)), "at most 12 floors")
	printRow("what `sessions = true` adds to a free shell call",
		fmt.Sprintf("%s, %.2f floors", ms(extra), float64(extra)/float64(floor)), "at most 0.15 floors")
}
