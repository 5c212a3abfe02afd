package observe

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
)

func recorded(t *testing.T, path string) (payloads []string) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for record, err := range Read(path, strings.NewReader(string(data))) {
		if err != nil || record.At.IsZero() || record.Line != len(payloads)+1 {
			t.Fatalf("line %d at %v: %v", record.Line, record.At, err)
		}
		payloads = append(payloads, string(record.Payload))
	}
	return payloads
}

func record(t *testing.T, payload string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "new", FileName)
	if err := Append(path, "", strings.NewReader(payload), time.Now(), false); err != nil {
		t.Fatal(err)
	}
	return recorded(t, path)[0]
}

func TestFieldsAreMaskedByNameAndAllElseIsKept(t *testing.T) {
	got := record(t, `{"z": 1.10, "tool_input": {"apiKey": "abc", "cvc": 123, "token": "USDC", "key": "order-1",
		"cents": 12345678901234567890, "deep": [{"password": ["abc"]}, "é<>"]}}`)
	want := `{"z":1.10,"tool_input":{"apiKey":"MASKED","cvc":"MASKED","token":"USDC","key":"order-1",` +
		`"cents":12345678901234567890,"deep":[{"password":["MASKED"]},"é<>"]}}`
	if got != want {
		t.Errorf("got %s", got)
	}
}

func TestAHugePayloadIsClippedAndStillParses(t *testing.T) {
	for _, response := range []string{
		`"` + strings.Repeat("x", 3*maxLine) + `"`, "[" + strings.Repeat(`{"a":[true]},`, maxLine/4) + "1]",
	} {
		got := record(t,
			`{"hook_event_name":"PostToolUse","tool_name":"T","tool_response":`+response+`,"tool_use_id":"u"}`)
		p, err := protocol.ParsePayload([]byte(got))
		if err != nil || p.ToolUseID != "u" || len(got) > maxLine+100 {
			t.Errorf("%d bytes, id %q, %v", len(got), p.ToolUseID, err)
		}
	}
}

func TestAFullFileIsSetAside(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	for range 3 {
		err := Append(path, "", strings.NewReader("{}"), time.Now(), true)
		if err != nil || len(recorded(t, path)) != 1 {
			t.Fatalf("no new file was started: %v", err)
		}
		if err := os.Truncate(path, maxFile+1); err != nil {
			t.Fatal(err)
		}
	}
	files, _ := filepath.Glob(path + "*")
	if len(files) != 2 {
		t.Errorf("got %v", files)
	}
}

func TestConcurrentAppendsStayWhole(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	var wg sync.WaitGroup
	for i := range 32 {
		wg.Go(func() {
			payload := fmt.Sprintf(`{"n":%d,"text":%q}`, i, strings.Repeat("x", 200<<10))
			if err := Append(path, "", strings.NewReader(payload), time.Now(), true); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	got := len(recorded(t, path))
	if got != 32 {
		t.Errorf("%d records, want 32", got)
	}
}
