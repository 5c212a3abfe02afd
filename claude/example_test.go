package claude_test

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/vaduno/vaduno-hook/claude"
)

func Example() {
	stdin := strings.NewReader(
		`{"hook_event_name":"PreToolUse","tool_name":"mcp__shop__pay","tool_input":{"amount":5}}`,
	)

	var reply claude.Reply
	payload, err := claude.ReadPayload(stdin)
	if err != nil {
		reply.Deny = err.Error()
	} else if payload.Event == claude.PreToolUse && strings.HasSuffix(payload.Tool, "__pay") {
		reply.Ask = "pay " + string(payload.Input) + "?"
	}
	fmt.Println("exit status", reply.Write(payload.Event, os.Stdout, io.Discard))
	// Output:
	// {"hookSpecificOutput":{"permissionDecision":"ask","permissionDecisionReason":"pay {\"amount\":5}?","hookEventName":"PreToolUse"}}
	// exit status 0
}
