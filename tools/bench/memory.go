//go:build linux

package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

// heavyBytes is a little under the limit on a paid request's body.
const heavyBytes = 60 << 20

// heavyChat gives a chat request whose messages are a part, repeated between a start and an end.
func heavyChat(start, part, end string) exchange {
	e := smallChat(false)
	e.body = fmt.Appendf(nil, `{"model":"gpt-4o-mini","max_tokens":20,"messages":[%s%s%s]}`,
		start, strings.Repeat(part, heavyBytes/len(part)), end)
	return e
}

func gzipped(e exchange) exchange {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(e.body))
	check(w.Close())
	e.body, e.coding = packed.Bytes(), "gzip"
	return e
}

// measureMemory sends each load of bodies to a new meter, all at once, and prints the most memory that it ever had.
func (b bench) measureMemory() {
	rig := must(providers.Start(string(b)))
	defer rig.Close()
	agent := agentTurn(*api, true)
	answerCheaply(rig, smallChat(false), agent)
	const hi = `{"role":"user","content":"hi"}`
	text, messages := heavyChat(`{"role":"user","content":"`, "word ", `"}`), heavyChat("", hi+",", hi)
	unsized := text
	unsized.unsized = true
	home := b.newHome("memory", unbounded)
	for _, c := range []struct {
		name    string
		clients int
		exchange
	}{
		{"an agent's 400 KB", 1000, agent},
		{"60 MiB of text", 16, text},
		{"60 MiB of text, with no stated length", 16, unsized},
		{"60 MiB of short messages", 8, messages},
		{"gzip that unpacks to 60 MiB", 16, gzipped(text)},
	} {
		meter, began := b.startMeter(rig, home), time.Now()
		load(meter, c.exchange, c.clients, func(sent int64) bool { return sent <= int64(c.clients) })
		measured := fmt.Sprintf("%.0f MB, in %.1f s", memoryMB(meter.pid, "VmHWM"), time.Since(began).Seconds())
		printRow(fmt.Sprintf("peak memory, %d bodies at once of %s", c.clients, c.name), measured, "at most 400 MB")
		meter.stop()
	}
}
