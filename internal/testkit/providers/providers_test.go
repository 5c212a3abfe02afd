package providers

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestBill(t *testing.T) {
	rig, err := Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer rig.Close()
	client := &http.Client{Transport: rig.Transport()}
	post := func(body string) string {
		t.Helper()
		resp, err := client.Post("https://api.openai.com/v1/chat/completions", "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = resp.Body.Close() }()
		answer, _ := io.ReadAll(resp.Body)
		return string(answer)
	}

	const stream = `{"model":"gpt-4o-mini","max_tokens":100,"stream":true}` // 54 bytes are 14 tokens.
	if answer := post(stream); strings.Contains(answer, "usage") || !strings.HasSuffix(answer, "data: [DONE]\n\n") {
		t.Errorf("a stream that asked for no usage got %s", answer)
	}
	rig.Hook(func(c *Call) { c.Status = http.StatusServiceUnavailable })
	if answer := post(stream); !strings.Contains(answer, "503") {
		t.Errorf("a failed call got %s", answer)
	}
	if got, want := rig.Total(), (Charge{1, 14, 100, 62_100}); got != want || got.Micros() != 63 {
		t.Errorf("the bill is %+v, want %+v", got, want)
	}
	if got, want := rig.Seen("api.openai.com"), (Traffic{2, "HTTP/2.0"}); got != want {
		t.Errorf("saw %+v, want %+v", got, want)
	}
}
