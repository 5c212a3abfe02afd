//go:build linux && !race

package admission

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
)

func (h home) gzipped(body string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, body)
	h.Must(err)
	h.Must(w.Close())
	return packed.String()
}

func (h home) sendJSON(j *metered.Job, url, body, coding string) string {
	req := metered.Request(h.T.Context(), url, body)
	req.Header.Set("Content-Type", "application/json")
	if coding != "" {
		req.Header.Set("Content-Encoding", coding)
	}
	return j.Do(req)
}

func TestDeepNestingIsRefusedAndTheMeterLives(t *testing.T) {
	h := newHome(t)
	j := h.Start()
	deep := strings.Repeat("[", 8<<20)
	for _, url := range []string{"https://api.openai.com/v1/batches", "https://api.stripe.com/v1/refunds", chatURL} {
		for _, body := range []string{deep, `{"model":"gpt-4o","amount":1,"metadata":` + deep} {
			h.want(h.sendJSON(j, url, body, ""), "4", "vaduno: PAYLOAD_INVALID")
		}
	}
	h.want(h.sendJSON(j, chatURL, h.gzipped(deep), "gzip"), "4", "vaduno: PAYLOAD_INVALID")
	if sent := h.Seen("api.openai.com").Requests + h.Seen("api.stripe.com").Requests; sent != 0 {
		t.Errorf("%d of the requests were sent", sent)
	}
	h.want(j.Send(responsesURL, sayHi), "200 ")
	j.End()
	h.wantExact()
}

// Each body has 61 KB, and unpacks to 60 MiB. Together they pass the limit on all bodies in memory, so some must wait.
func TestGzipBombsWaitTheirTurn(t *testing.T) {
	h := newHome(t)
	h.Handle("api.openai.com", http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"model":"gpt-4o-mini","usage":{"prompt_tokens":1000,"completion_tokens":0}}`)
	}))
	bomb := h.gzipped(`{"model":"gpt-4o-mini","max_tokens":20,"messages":[{"role":"user","content":"` +
		strings.Repeat("a", 60<<20) + `"}]}`)
	j := h.Start()
	atOnce(8, func(int) { h.want(h.sendJSON(j, chatURL, bomb, "gzip"), "200 ") })

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", j.Meter.Pid))
	h.Must(err)
	peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s+(\d+) kB`).FindSubmatch(status)[1]))
	h.Must(err)
	if megabytes := peak * 1024 / 1e6; megabytes > 400 {
		t.Errorf("the meter took %d MB", megabytes)
	}
	j.End()
	if got := h.books(); got != (books{spent: h.amount("0.0012")}) {
		t.Errorf("the ledger has %s", got)
	}
}
