package claude

import (
	"fmt"
	"io"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/text"
)

func turnOf(p protocol.Payload) host.Turn {
	t := host.Turn{Transcript: p.TranscriptPath}
	switch p.Event {
	case protocol.SessionStart:
		t.Moment = host.AtStart
		if text.Among(p.Source, "startup clear") {
			t.Moment = host.AtFreshStart
		}
	case protocol.UserPromptSubmit:
		t.Moment = host.AtPrompt
	case protocol.PreToolUse:
		t.Moment = host.AtCall
	case protocol.PostToolBatch:
		t.Moment, t.Call = host.AtResults, p.ToolUseID
	case protocol.Stop:
		t.Moment = host.AtTurnEnd
	case protocol.SessionEnd:
		t.Moment = host.AtSessionEnd
	}
	return t
}

// sayWhyStopped answers the end of a session whose last turn was stopped. Under -p the host has not printed the reason,
// and all that it prints of a hook is the standard error of one that fails at this event.
func sayWhyStopped(reason string, stderr io.Writer) int {
	fmt.Fprintln(stderr, text.Safe(reason))
	return 1
}
