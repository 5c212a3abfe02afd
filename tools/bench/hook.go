//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// toolCall is a tool and its input.
type toolCall struct {
	tool  string
	input map[string]any
}

var (
	read = toolCall{"Read", map[string]any{"file_path": "/home/user/project/main.go"}}
	line = toolCall{"Bash", map[string]any{"command": "git status --short && go test ./... 2>&1 | tail -20"}}
	mcp  = toolCall{
		"mcp__github__list_issues", map[string]any{"owner": "example", "repo": "example", "state": "open"},
	}
	refund = toolCall{"mcp__stripe__create_refund", map[string]any{"payment_intent": "pi_NUMBER", "amount": 100}}
	curl   = toolCall{
		"Bash", map[string]any{
			"command": "curl https://api.stripe.com/v1/refunds -u sk_live_x: -d charge=ch_NUMBER -d amount=100",
		},
	}
)

// payload puts the id in place of NUMBER, since a refund that repeats another would ask.
func (c toolCall) payload(event string, id int) []byte {
	p := map[string]any{
		"hook_event_name": event, "session_id": "bench", "transcript_path": "/nonexistent/bench.jsonl", "cwd": "/tmp",
		"tool_name": c.tool, "tool_input": c.input, "tool_use_id": fmt.Sprint("toolu_", id),
	}
	if event == "PostToolUse" {
		p["tool_response"] = []any{
			map[string]string{"type": "text", "text": `{"id":"re_1","amount":100,"currency":"usd"}`},
		}
	}
	return bytes.Replace(must(wire.Encode(p)), []byte("NUMBER"), []byte(strconv.Itoa(id)), 1)
}

// newHome makes a home with the starter config, in which every limit is set to the given amount.
func (b bench) newHome(name string, limit int) string {
	home := b.path(name)
	check(os.Mkdir(home, 0o700))
	starter := regexp.MustCompile(`amount = "\d+", per`).ReplaceAll(config.Starter("USD"),
		fmt.Appendf(nil, `amount = "%d", per`, limit))
	check(os.WriteFile(home+"/"+config.FileName, starter, 0o600))
	b.hook(home, "init", "--no-register")
	return home
}

func (b bench) hook(home string, args ...string) []byte {
	cmd := exec.Command(b.path("vaduno-hook"), append(args, "--home", home)...)
	cmd.Env = []string{"HOME=" + string(b)}
	return must(cmd.Output())
}

// command gives the hook as a registration runs it. If home is empty, it gives the floor program.
func (b bench) command(home string, payload []byte) *exec.Cmd {
	cmd := exec.Command(b.path("floor"))
	if home != "" {
		cmd = exec.Command(b.path("vaduno-hook"), "hook", "--home", home, "--via", "user")
	}
	cmd.Env, cmd.Stdin = []string{"HOME=" + string(b)}, bytes.NewReader(payload)
	return cmd
}

const noOpinion = "{}\n"

// time runs one whole process, which must have no opinion.
func (b bench) time(home string, payload []byte) time.Duration {
	return timeAnswer(b.command(home, payload), noOpinion)
}

func timeAnswer(cmd *exec.Cmd, want string) time.Duration {
	began := time.Now()
	out, err := cmd.CombinedOutput()
	took := time.Since(began)
	if err != nil || string(out) != want {
		panic(fmt.Sprintf("%s: %v: %s", cmd, err, out))
	}
	return took
}

// samples holds the times of each case.
type samples map[string][]time.Duration

// interleave runs each step once a round, in a new order each round, so that a busy moment costs all of them alike.
func interleave(rounds int, steps ...func(round int)) {
	order := rand.New(rand.NewPCG(1, 2))
	for round := range rounds {
		for _, i := range order.Perm(len(steps)) {
			steps[i](round)
		}
	}
}

func (b bench) measureHook() {
	empty, long := b.newHome("empty", unbounded), b.newHome("long", unbounded)
	b.fillLedger(long)

	s := samples{}
	var ids atomic.Int64
	pair := func(name, home string, c toolCall) func(int) {
		return func(int) {
			id := int(ids.Add(1))
			s[name+", Pre"] = append(s[name+", Pre"], b.time(home, c.payload("PreToolUse", id)))
			s[name+", Post"] = append(s[name+", Post"], b.time(home, c.payload("PostToolUse", id)))
		}
	}
	interleave(*runs, pair("floor", "", line), pair("a file read", empty, read), pair("a shell line", empty, line),
		pair("an MCP call", empty, mcp),
		pair("a payment by MCP", empty, refund), pair("a payment by curl", empty, curl), pair("long", long, refund))
	settled := bytes.Count(b.hook(empty, "entries", "--json"), []byte(`"state":"executed"`))
	if settled != 2**runs {
		panic(fmt.Sprint("the ledger has settled ", settled, " payments"))
	}
	big := toolCall{
		"Write", map[string]any{
			"file_path": "/tmp/big.txt",
			"content":   strings.Repeat("a line of a \"generated\" file, forty long\n", 5<<20/44),
		},
	}
	interleave(*runs/4, pair("big floor", "", big), pair("big", empty, big))
	interleave(*runs/20, func(int) { s["burst"] = append(s["burst"], b.burst("", 64)) },
		func(round int) { s["race"] = append(s["race"], b.burst(b.newHome(fmt.Sprint("race", round), 20), 20)) })

	fmt.Print("| Case | Median | Against | Ratio | Target |\n|---|---|---|---|---|\n")
	row := func(label, name, base, baseLabel string, target float64) {
		took, against := quantile(s[name], 0.5), quantile(s[base], 0.5)
		fmt.Printf("| %s | %s | %s, %s | %.2f | %.2f |\n", label, ms(took), baseLabel, ms(against),
			float64(took)/float64(against), target)
	}
	events := []string{", Pre", ", Post"}
	for _, name := range []string{
		"a file read", "a shell line", "an MCP call", "a payment by MCP", "a payment by curl",
	} {
		for _, event := range events {
			row(name+event, name+event, "floor"+event, "the floor",
				map[bool]float64{false: 2, true: 3.5}[strings.Contains(name, "payment")])
		}
	}
	for _, event := range events {
		row(fmt.Sprintf("a payment after %d others%s", *payments, event), "long"+event, "a payment by MCP"+event,
			"a new ledger", 1.35)
	}
	row("64 processes racing for 20 payments", "race", "burst", "64 floors", 3)
	row("a 5 MB file write, Pre", "big, Pre", "big floor, Pre", "the floor on it", 1.5)
	fmt.Printf("\nPrivate memory: %.1f MB for a shell line, %.1f MB for a payment. Binary: %.1f MB. "+
		"The long ledger: %.0f MB.\n",
		b.privateMB(empty, line.payload("PreToolUse", 0)), b.privateMB(long, refund.payload("PreToolUse", 0)),
		sizeMB(b.path("vaduno-hook")), sizeMB(long+"/ledger.db"))
}

func sizeMB(path string) float64 { return float64(must(os.Stat(path)).Size()) / 1e6 }

// burst starts 64 payments at once, and checks how many were let through.
func (b bench) burst(home string, want int32) time.Duration {
	var admitted atomic.Int32
	var wg sync.WaitGroup
	began := time.Now()
	for id := range 64 {
		wg.Go(func() {
			if b.command(home, refund.payload("PreToolUse", id)).Run() == nil {
				admitted.Add(1)
			}
		})
	}
	wg.Wait()
	if admitted.Load() != want {
		panic(fmt.Sprint(admitted.Load(), " of 64 were admitted"))
	}
	return time.Since(began)
}

// privateMB measures a hook's anonymous memory after its work is done. Its output goes to a full pipe, so it blocks on
// its reply.
func (b bench) privateMB(home string, payload []byte) float64 {
	r, w, err := os.Pipe()
	check(err)
	check(w.SetWriteDeadline(time.Now().Add(50 * time.Millisecond)))
	_, _ = w.Write(make([]byte, 1<<20)) // It ends at the deadline, with the pipe full.
	cmd := b.command(home, payload)
	cmd.Stdout = w
	check(cmd.Start())
	time.Sleep(500 * time.Millisecond)
	private := memoryMB(cmd.Process.Pid, "RssAnon")
	check(r.Close())
	_ = cmd.Wait()
	return private
}

// memoryMB reads one figure of a process's status.
func memoryMB(pid int, figure string) float64 {
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))
	return must(strconv.ParseFloat(string(regexp.MustCompile(figure + `:\s+(\d+)`).FindSubmatch(status)[1]),
		64)) * 1024 / 1e6
}
