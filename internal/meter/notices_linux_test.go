package meter_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
)

func TestTheOwnerHearsOfRefusalsAndSeesTheQueuedRequest(t *testing.T) {
	told := filepath.Join(t.TempDir(), "told")
	config := strings.Replace(tenDollars, "limits", `ask_above = "0.05", limits`, 1)
	h := newHome(t, fmt.Sprintf("notify = { command = ['sh', '-c', 'cat >>$0', %q] }\n", told)+config)
	j := h.Start()
	h.want(j.Send(chatURL+"?key="+metered.Key, chat(6)), "402 ",
		"APPROVAL_REQUIRED: Allow it once with 'vaduno-hook approve apr_")
	h.want(j.Send(chatURL, `{"model":`), "402 ", "PAYLOAD_INVALID")
	j.End() // The notices outlive the run.
	h.want(h.Run("approvals", "--json"), "{", `"call":{"tool":"meter"`, `"text":"POST `+chatURL+` model=gpt-4o"`)
	h.Eventually("both notices have come", func() bool {
		notices, _ := os.ReadFile(told)
		return strings.Contains(string(notices), `"kind":"approval"`) &&
			strings.Contains(string(notices), `"code":"PAYLOAD_INVALID"`)
	})
}
