package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
)

const pre = `{"hook_event_name":"PreToolUse","tool_name":"Bash",`

func TestPayloadFields(t *testing.T) {
	got, err := ReadPayload(
		strings.NewReader("\ufeff" + `{"session_id":"s","transcript_path":"/t.jsonl","cwd":"/caf\u00e9",
		"permission_mode":{"new":1},"agent_id":"a","agent_type":"buyer","hook_event_name":"PostToolUse","tool_name":"T",
		"tool_input": {"cents": 9007199254740993},"Tool_Input":1,"tool_response":"` + "\xff" + `","tool_use_id":"u",
		"error":"e","source":"o","file_path":"f" }` + "\r\n"))
	want := Payload{
		Event: PostToolUse, SessionID: "s", ToolUseID: "u", Tool: "T", Input: []byte(`{"cents": 9007199254740993}`),
		Response: []byte("\"\xff\""), Error: "e", Cwd: "/café", TranscriptPath: "/t.jsonl", AgentID: "a",
		AgentType: "buyer",
		Source:    "o", FilePath: "f",
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

var payloadCases = []struct{ in, event, cause string }{
	{`{"hook_event_name":"Novel"}`, "Novel", ""},
	{pre + `"error":{},"cwd":1,"source":[],"tool_use_id":null}`, PreToolUse, ""},
	{pre + `"tool_input":{"a":1,"a":2}}`, PreToolUse, ""},
	{"", "", "empty"},
	{"\ufeff \n", "", "empty"},
	{"hello", "", "not valid JSON"},
	{"[]", "", "not a JSON object"},
	{"null", "", "not a JSON object"},
	{"{}", "", "no hook_event_name"},
	{`{"hook_event_name":"PreToolUse"}`, PreToolUse, "no tool_name"},
	{`{"hook_event_name":"PostToolUse","tool_response":"ab`, PostToolUse, "cut off"},
	{pre + `"a":1`, PreToolUse, "cut off"},
	{pre + `}`, PreToolUse, "not valid JSON"},
	{pre + `"a":01}`, PreToolUse, "not valid JSON"},
	{pre + `"a":1}{}`, PreToolUse, "text after"},
	{pre + `"a":1}x`, PreToolUse, "text after"},
	{pre + `"tool_name":"Read"}`, PreToolUse, "tool_name twice"},
	{pre + `"tool_input":{},"tool_input":{}}`, PreToolUse, "tool_input twice"},
	{`{"hook_event_name":"PostToolUse","hook_event_name":"PreToolUse"}`, "", "hook_event_name twice"},
	{`{"session_id":7,"hook_event_name":"PostToolUse"}`, PostToolUse, "session_id is not a string"},
	{pre + `"tool_input":` + strings.Repeat("[", 10001), PreToolUse, "nested"},
}

func TestPayloadErrorsNameTheirCause(t *testing.T) {
	for _, tt := range payloadCases {
		p, err := ReadPayload(strings.NewReader(tt.in))
		if p.Event != tt.event || (err == nil) != (tt.cause == "") ||
			err != nil && !strings.Contains(err.Error(), tt.cause) {
			t.Errorf("%.80q: got event %q, %v; want %q, %q", tt.in, p.Event, err, tt.event, tt.cause)
		}
	}
	_, err := ReadPayload(iotest.ErrReader(errors.New("no stdin")))
	if err == nil || !strings.Contains(err.Error(), "no stdin") {
		t.Errorf("a failed read gave %v", err)
	}
}

func payloadOfSize(n int) []byte {
	const head, tail = pre + `"tool_input":"`, `"}`
	return []byte(head + strings.Repeat("x", n-len(head+tail)) + tail)
}

func TestPayloadSizeLimit(t *testing.T) {
	for _, n := range []int{32<<10 - 1, 32 << 10, 32<<10 + 1, MaxPayload} {
		if _, err := ReadPayload(bytes.NewReader(payloadOfSize(n))); err != nil {
			t.Errorf("%d bytes: %v", n, err)
		}
	}
	r := bytes.NewReader(payloadOfSize(MaxPayload + 1<<20))
	p, err := ReadPayload(r)
	if err == nil || !strings.Contains(err.Error(), "64 MiB") || p.Event != PreToolUse || r.Len() == 0 {
		t.Errorf("got event %q, %v, with %d bytes unread", p.Event, err, r.Len())
	}
}

// FuzzParsePayload holds the parser to encoding/json: what it accepts is valid, and means the same.
func FuzzParsePayload(f *testing.F) {
	for _, tt := range payloadCases {
		f.Add([]byte(tt.in))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := ParsePayload(data)
		if err != nil {
			return
		}
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(data, &fields); err != nil {
			t.Fatalf("accepted invalid JSON: %v", err)
		}
		input := fields["tool_input"]
		if string(input) != "null" && !bytes.Equal(input, p.Input) {
			t.Fatalf("input %q, want %q", p.Input, input)
		}
	})
}

func BenchmarkParsePayload5MB(b *testing.B) {
	data := []byte(pre + `"tool_input":{"content":"` +
		strings.Repeat(`\tfmt.Println(\"a line of source code\")\n`, 120000) + `"}}`)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := ParsePayload(data); err != nil {
			b.Fatal(err)
		}
	}
}

func TestReply(t *testing.T) {
	const deny = `{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"no","hookEventName":"PreToolUse"}}`
	for _, tt := range []struct {
		reply                 Reply
		event, stdout, stderr string
		code                  int
	}{
		{Reply{}, PreToolUse, `{}`, "", 0},
		{Reply{Deny: "no", Ask: "may I"}, PreToolUse, deny, "no\n", 2},
		{Reply{Deny: "no"}, "", deny, "no\n", 2},
		{Reply{Deny: "no"}, PostToolUse, `{"systemMessage":"no"}`, "", 0},
		{Reply{Deny: "a\x1b"}, "ConfigChange", `{"decision":"block","reason":"a\\x1b"}`, "a\\x1b\n", 2},
		{
			Reply{Ask: "\"x\"\xff"}, PreToolUse,
			`{"hookSpecificOutput":{"permissionDecision":"ask","permissionDecisionReason":"\"x\"�","hookEventName":"PreToolUse"}}`, "", 0,
		},
		{
			Reply{Message: "m", Context: "c"}, "SessionStart",
			`{"hookSpecificOutput":{"additionalContext":"c","hookEventName":"SessionStart"},"systemMessage":"m"}`, "",
			0,
		},
	} {
		var stdout, stderr strings.Builder
		code := tt.reply.Write(tt.event, &stdout, &stderr)
		if code != tt.code || stdout.String() != tt.stdout+"\n" || stderr.String() != tt.stderr {
			t.Errorf("%+v on %q: exit %d, stdout %q, stderr %q", tt.reply, tt.event, code, &stdout, &stderr)
		}
	}
}

func TestAnAskThatCannotBeWrittenBlocks(t *testing.T) {
	r, w := io.Pipe()
	_ = r.Close()
	code := (Reply{Ask: "may I"}).Write(PreToolUse, w, io.Discard)
	if code != 2 {
		t.Errorf("exit %d, want 2", code)
	}
}
