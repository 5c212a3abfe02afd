package protocol

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestNeverRanOnRecordedTranscripts(t *testing.T) {
	refused := map[string][]int{
		"deny-rule": {1}, "host-sigint": {}, "host-sigkill": {}, "lookalike": {1}, "mode-auto": {1, 2, 4},
		"mode-default": {1, 2, 4}, "other-hook-denies": {1}, "subagent-denied": {2}, "subagent-stopped": {},
		"tui-ask": {3, 5, 6, 7}, "tui-ask-v2.1.358": {3, 5, 6, 7}, "tui-esc-during-post": {},
		"tui-interrupt": {2, 4}, "tui-interrupt-v2.1.358": {2, 4},
	}
	ids := func(numbers ...int) (ids []string) {
		for _, n := range numbers {
			ids = append(ids, fmt.Sprintf("toolu_%024d", n))
		}
		return ids
	}
	for name, want := range refused {
		path := "../../../../fixtures/transcripts/" + name + ".jsonl"
		if _, err := os.Stat(path); err != nil {
			t.Fatal(err)
		}
		got := NeverRan(path, ids(1, 2, 3, 4, 5, 6, 7, 8))
		if !slices.Equal(got, ids(want...)) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestNeverRanNeedsProof(t *testing.T) {
	const (
		use     = `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"call-1"}]}}` + "\n"
		result  = `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"call-1"}]}`
		refusal = result + `,"toolDenialBeforeRun":true}` + "\n"
	)
	for _, tt := range []struct {
		name, rows string
		proved     bool
	}{
		{"refused", use + refusal, true},
		{"refused twice", use + refusal + use + refusal, true},
		{"no final newline", strings.TrimSpace(refusal), true},
		{"among junk and a huge row", "junk\n" + strings.Repeat("x", 3*maxRow) + "\n" + refusal, true},
		{"named in a prompt", `{"type":"user","message":{"content":"call-1?"}}` + "\n" + refusal, true},
		{"no result yet", use, false},
		{"ran, then refused", result + "}\n" + refusal, false},
		{"still running, and refused as a repeat", use + use + refusal, false},
		{"field inside the tool's own result", result + `,"toolUseResult":{"toolDenialBeforeRun":true}}`, false},
		{"field of another type", result + `,"toolDenialBeforeRun":"true"}`, false},
		{"another call's refusal", strings.Replace(refusal, "call-1", "call-12", 1), false},
		{"two results in the row", strings.Replace(refusal, "[", `[{"type":"tool_result","tool_use_id":"b"},`, 1),
			false},
		{"a row half written", refusal + result, false},
		{"a row too long to read", refusal + strings.Repeat("x", maxRow-3) + "call-1\n", false},
	} {
		path := filepath.Join(t.TempDir(), "t.jsonl")
		if err := os.WriteFile(path, []byte(tt.rows), 0o600); err != nil {
			t.Fatal(err)
		}
		got := NeverRan(path, []string{"call-1"})
		if (len(got) == 1) != tt.proved {
			t.Errorf("%s: got %v", tt.name, got)
		}
	}
}

func TestNeverRanReadsOnlyRegularFiles(t *testing.T) {
	dir := t.TempDir()
	fifo := filepath.Join(dir, "fifo")
	if err := exec.Command("mkfifo", fifo).Run(); err != nil {
		t.Logf("no FIFO: %v", err)
	}
	for _, path := range []string{"", dir, fifo, filepath.Join(dir, "missing"), "/dev/zero"} {
		got := NeverRan(path, []string{"a"})
		if got != nil {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func TestTranscript(t *testing.T) {
	for agent, want := range map[string]string{"": "/p/s.jsonl", "a1": "/p/s/subagents/agent-a1.jsonl", "/../x": ""} {
		got := (Payload{TranscriptPath: "/p/s.jsonl", AgentID: agent}).Transcript()
		if filepath.ToSlash(got) != want {
			t.Errorf("agent %q: got %q, want %q", agent, got, want)
		}
	}
}

// BenchmarkNeverRan reads a 50 MB transcript. The time should not grow with the number of open holds.
func BenchmarkNeverRan(b *testing.B) {
	var rows strings.Builder
	for i := 0; rows.Len() < 50<<20; i++ {
		fmt.Fprintf(&rows,
			`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"toolu_%024d","content":"%s"}]}}`+
				"\n",
			i, strings.Repeat("some output of a tool ", 200))
	}
	path := filepath.Join(b.TempDir(), "transcript.jsonl")
	if err := os.WriteFile(path, []byte(rows.String()), 0o600); err != nil {
		b.Fatal(err)
	}
	for _, holds := range []int{1, 100} {
		var ids []string
		for i := range holds {
			ids = append(ids, fmt.Sprintf("toolu_%024d", i))
		}
		b.Run(fmt.Sprint(holds, " holds"), func(b *testing.B) {
			for b.Loop() {
				NeverRan(path, ids)
			}
		})
	}
}
