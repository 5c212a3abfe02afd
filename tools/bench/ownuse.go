//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

// agentSession is a metered session of Claude Code, which is billed by use if env has a key.
type agentSession struct {
	bench
	home, transcript string
	env              []string
}

// reply gives the row of a reply that costs 0.03 USD.
func reply(id int) string {
	return fmt.Sprintf(`{"type":"assistant","timestamp":%q,"message":{"id":"msg_%d","model":"claude-sonnet-4-5",`+
		`"content":[{"type":"text","text":%q},{"type":"tool_use","id":"toolu_%[2]d"}],`+
		`"usage":{"input_tokens":5000,"output_tokens":1000}}}`+"\n",
		time.Now().Format(time.RFC3339Nano), id, strings.Repeat("word ", 200))
}

// startSession resumes a session whose transcript has 50 MB.
func (b bench) startSession(name string, env ...string) agentSession {
	s := agentSession{b, b.newHome(name, unbounded), b.path(name + ".jsonl"), env}
	b.hook(s.home, "init", "--no-register", "--meter")
	past := reply(-1)
	check(os.WriteFile(s.transcript, bytes.Repeat([]byte(past), 50e6/len(past)), 0o600))
	start := s.command(s.home, s.event("SessionStart", toolCall{}, 0))
	start.Env = append(append(start.Env, env...), "CLAUDE_ENV_FILE="+b.path(name+".env"))
	check(start.Run())
	return s
}

func (s agentSession) event(name string, c toolCall, id int) []byte {
	path := wire.AppendString(nil, s.transcript)
	return bytes.Replace(c.payload(name, id), []byte(`"/nonexistent/bench.jsonl"`), path, 1)
}

// call adds a reply to the transcript, and times the hook before that reply's call.
func (s agentSession) call(c toolCall, id int) time.Duration {
	f := must(os.OpenFile(s.transcript, os.O_WRONLY|os.O_APPEND, 0))
	must(f.WriteString(reply(id)))
	check(f.Close())
	cmd := s.command(s.home, s.event("PreToolUse", c, id))
	cmd.Env = append(cmd.Env, s.env...)
	return timeAnswer(cmd, noOpinion)
}

func (b bench) measureOwnUse() {
	counted, uncounted := b.startSession("counted", "ANTHROPIC_API_KEY=made-up"), b.startSession("uncounted")
	defer b.hook(counted.home, "meter", "stop")
	defer b.hook(uncounted.home, "meter", "stop")
	s, id := samples{}, 0
	steps := []func(int){func(int) { s["floor"] = append(s["floor"], b.time("", line.payload("PreToolUse", 0))) }}
	calls := []toolCall{read, line, mcp}
	for _, c := range calls {
		for _, session := range []agentSession{counted, uncounted} {
			steps = append(steps, func(int) {
				id++
				s[session.home+c.tool] = append(s[session.home+c.tool], session.call(c, id))
			})
		}
	}
	interleave(*runs, steps...)
	b.time(counted.home, counted.event("Stop", toolCall{}, 0))
	booked := b.hook(counted.home, "report", "--by", "model", "--json")
	if !bytes.Contains(booked, fmt.Appendf(nil, `"output_tokens":%d`, 1000*len(calls)**runs)) {
		panic("the ledger has " + string(booked))
	}

	floor := quantile(s["floor"], 0.5)
	fmt.Printf("| A free call | Own use counted | Not counted | More, in floors of %s | Target |\n", ms(floor))
	fmt.Println("|---|---|---|---|---|")
	for i, label := range []string{"a file read", "a shell line", "an MCP call"} {
		with, without := quantile(s[counted.home+calls[i].tool], 0.5), quantile(s[uncounted.home+calls[i].tool], 0.5)
		more := float64(with-without) / float64(floor)
		fmt.Printf("| %s | %s | %s | %.2f | 0.20 |\n", label, ms(with), ms(without), more)
	}
}
