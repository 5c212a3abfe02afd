package suggest

import (
	"io"

	"github.com/vaduno/vaduno-hook/claude"
	"github.com/vaduno/vaduno-hook/internal/host/observe"
	"github.com/vaduno/vaduno-hook/internal/wire"
	"github.com/vaduno/vaduno-hook/resolve"
)

// row is a line of a Claude Code transcript in which the model speaks.
type row struct {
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

// Read shows the finder each tool call in observed payloads, bare payloads or a transcript.
// It stops at text that is not JSON, and keeps what came before.
func (f *Finder) Read(name string, r io.Reader) error {
	for record, err := range observe.Read(name, r) {
		if err != nil {
			return err
		}
		var said row
		if p, err := claude.ParsePayload(record.Payload); err == nil && p.Tool != "" && (p.Event == claude.PreToolUse || p.Settles()) {
			f.add(resolve.Call{Session: p.SessionID, ID: p.ToolUseID, Tool: p.Tool, Input: p.Input})
		} else if wire.Decode(record.Payload, &said) == nil && said.Type == "assistant" {
			for _, block := range said.Message.Content {
				if block.Type == "tool_use" {
					f.add(resolve.Call{Session: said.Session, ID: block.ID, Tool: block.Name, Input: block.Input})
				}
			}
		}
	}
	return nil
}
