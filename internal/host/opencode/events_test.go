package opencode

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/host"
)

func TestRecordedPayloads(t *testing.T) {
	data, err := os.ReadFile("../../../fixtures/hosts/opencode.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range bytes.Lines(data) {
		e, err := Host().Decode(line)
		if err != nil || e.Session == "" || e.Input == nil || e.Project != "/home/user/project" || !e.Unattended {
			t.Errorf("%s: %+v, %v", line, e, err)
		}
		got = append(got, fmt.Sprintf("%d %s %s %s %s %s", e.Phase, e.ID, e.Tool, e.Kind, e.Outcome, e.Response))
	}
	want := []string{
		"0 call_ok bash shell", `1 call_ok bash shell executed "hello\n"`,
		"0 call_fail bash shell", `1 call_fail bash shell failed "declined\n"`,
		"0 call_write write write", "1 call_write write write executed", "0 call_edit edit write",
		"1 call_edit edit write executed",
		"0 call_mcp mcp__shop__buy_credits mcp", `1 call_mcp mcp__shop__buy_credits mcp executed {"content"`,
		"0 call_mcperror mcp__shop__buy_credits mcp", "1 call_mcperror mcp__shop__buy_credits mcp failed",
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestACallIsNamedAndPlaced(t *testing.T) {
	for fields, want := range map[string]string{
		`"input":{"tool":"my_shop_buy"}`: "0 mcp [mcp__my__shop_buy " +
			"mcp__my_shop__buy my_shop_buy] /p /",
		`"input":{"tool":"refund"}`:                                                     "0 custom [] /p /",
		`"input":{"tool":"apply_patch"}`:                                                "0 write [] /p /",
		`"input":{"tool":"read","args":{}}`:                                             "1 read [] /p /",
		`"session":"root","input":{"tool":"read","sessionID":"sub","callID":"1"}`:       "0 read [] /p root/sub/1",
		`"input":{"tool":"bash"},"output":{"args":{"command":"ls","workdir":"sub"}}`:    "0 shell [] /p/sub /",
		`"input":{"tool":"bash"},"output":{"args":{"command":"ls","workdir":"/other"}}`: "0 shell [] /other /",
	} {
		e, err := Host().Decode([]byte(`{"directory":"/p",` + fields + `}`))
		got := fmt.Sprintf("%d %s %v %s %s/%s", e.Phase, e.Kind, e.Readings, filepath.ToSlash(e.Dir), e.Session, e.ID)
		if err != nil || got != want || e.Project != "/p" {
			t.Errorf("%s: %s, %v", fields, got, err)
		}
	}
}

func TestWhatCannotBeReadIsACallToDeny(t *testing.T) {
	const call = `{"event":"tool.execute.before","input":`
	for _, payload := range []string{
		"", "[]", "{}", call, call + `5}`, call + `{"tool":5}}`, call + `{"tool":"bash"}}`,
		call + `{"tool":"a_b"},"output":[]}`,
		call + `{"tool":"bash"},"output":{"args":{"command":["pay"]}}}`, `{"event":"other","input":{"tool":"read"}}`,
	} {
		e, err := Host().Decode([]byte(payload))
		if err == nil || e.Phase != host.Before {
			t.Errorf("%s: phase %d, %v", payload, e.Phase, err)
		}
	}
}
