package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/build"
	"github.com/vaduno/vaduno-hook/internal/testkit/hosttest"
)

// loggingProgram stands in for stripe and curl.
const loggingProgram = `#!/bin/sh
echo "${0##*/} $*" >> ran.log
`

// loggingServer stands in for Stripe's MCP server.
const loggingServer = `#!/bin/sh
while read -r line; do
  id=$(printf '%s\n' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
  case $line in
  *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"stand-in","version":"1"}}' ;;
  *'"tools/list"'*) result='{"tools":[{"name":"create_refund","inputSchema":{"type":"object"}}]}' ;;
  *'"tools/call"'*)
    printf '%s\n' "$line" | sed 's/.*"amount":\([0-9]*\).*/mcp \1/' >> ran.log
    result='{"content":[{"type":"text","text":"done"}]}' ;;
  *) result='{}' ;;
  esac
  [ -z "$id" ] || echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$result}"
done
`

func TestStarterCapsStripeOnRealHost(t *testing.T) {
	s := shopper{Host: hosttest.New(t), t: t}
	s.binary, s.home = filepath.Join(build.Dir(t, build.Hook), "vaduno-hook"), filepath.Join(s.Home, ".vaduno")
	for name, content := range map[string]string{
		"stripe": loggingProgram, "curl": loggingProgram, "server": loggingServer,
		"mcp.json": `{"mcpServers": {"billing": {"command": "./server"}}}`,
	} {
		s.must(os.WriteFile(filepath.Join(s.Project, name), []byte(content), 0o700))
	}
	s.vaduno("init")

	// The stand-ins are named by path, so that no search of PATH can find the real programs.
	const cli, curl = "stripe refunds create --charge ch_1 --amount ", "curl https://api.stripe.com/v1/refunds -d " +
		"charge=ch_1 -d amount="
	bash := func(line string) hosttest.Call {
		return hosttest.Call{Tool: "Bash", Input: map[string]any{"command": "./" + line}}
	}
	refund := func(cents int) hosttest.Call {
		return hosttest.Call{
			Tool: "mcp__billing__create_refund", Input: map[string]any{"payment_intent": "pi_1", "amount": cents},
		}
	}
	told := s.session("--allowedTools Bash,mcp__billing",
		refund(90000), bash(cli+"90000"), bash(curl+"90000"), refund(500), bash(cli+"600"), bash(curl+"700"))
	for _, result := range told[:3] {
		s.wantError(result, "vaduno: PER_TXN_LIMIT_EXCEEDED")
	}
	if got, want := strings.TrimSpace(s.Exec("cat", "ran.log")), "mcp 500\n"+cli+"600\n"+curl+"700"; got != want {
		t.Errorf("the stand-ins ran:\n%s\nwant:\n%s", got, want)
	}
	s.wantEntries("executed 5.00", "executed 6.00", "executed 7.00")
}
