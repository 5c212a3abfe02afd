package claude

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

var _ host.Recordings = installer{}

func (installer) Transcripts() (string, error) {
	dir := userDir(host.Target{}, os.Getenv)
	if dir == "" {
		return "", errors.New("$HOME is not defined")
	}
	return filepath.Join(dir, "projects"), nil
}

func (installer) Calls(record []byte) (calls []resolve.Call) {
	p, err := protocol.ParsePayload(record)
	if err == nil && (p.Gates() || p.Settles()) {
		return []resolve.Call{{Session: p.SessionID, ID: p.ToolUseID, Tool: p.Tool, Input: p.Input}}
	}
	var row struct {
		Type    string `json:"type"`
		Session string `json:"sessionId"`
		Message struct {
			Content []struct {
				Type  string   `json:"type"`
				ID    string   `json:"id"`
				Name  string   `json:"name"`
				Input wire.Raw `json:"input"`
			} `json:"content"`
		} `json:"message"`
	}
	if wire.Decode(record, &row) != nil || row.Type != "assistant" {
		return nil
	}
	for _, block := range row.Message.Content {
		if block.Type == "tool_use" {
			calls = append(calls, resolve.Call{
				Session: row.Session, ID: block.ID, Tool: block.Name, Input: block.Input,
			})
		}
	}
	return calls
}

func (installer) Misshapen(data []byte) string {
	p, err := protocol.ParsePayload(data)
	if err != nil {
		return err.Error()
	}
	if !p.Gates() && !p.Settles() {
		return ""
	}
	var input struct {
		Command  string `json:"command"`
		FilePath string `json:"file_path"`
	}
	_ = wire.Decode(p.Input, &input) // Another tool may give these names to anything.
	for _, field := range []struct {
		name    string
		missing bool
	}{
		{"session_id", p.SessionID == ""}, {"tool_use_id", p.ToolUseID == ""},
		{"tool_input object", wire.Raw(p.Input).Kind() != '{'},
		{"tool_input.command", p.Tool == "Bash" && input.Command == ""},
		{"tool_input.file_path", (p.Tool == "Write" || p.Tool == "Edit") && input.FilePath == ""},
		{"tool_response", p.Event == protocol.PostToolUse && p.Response == nil},
		{"cwd", p.Cwd == ""}, {"transcript_path", p.TranscriptPath == ""},
	} {
		if field.missing {
			return "its " + p.Event + " has no " + field.name
		}
	}
	return ""
}
