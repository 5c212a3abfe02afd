package protocol

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/vaduno/vaduno-hook/internal/wire"
)

// A transcript or a row that exceeds one of these limits is not accepted as proof.
const (
	maxTranscript = 256 << 20
	maxRow        = 4 << 20
	maxScanTime   = time.Second
)

// Transcript gives the file that will hold the call's result: a subagent has its own. It is empty if unknown.
func (p Payload) Transcript() string {
	if p.AgentID == "" || p.TranscriptPath == "" {
		return p.TranscriptPath
	}
	if strings.ContainsAny(p.AgentID, `/\`) {
		return ""
	}
	return filepath.Join(strings.TrimSuffix(p.TranscriptPath, ".jsonl"), "subagents", "agent-"+p.AgentID+".jsonl")
}

// NeverRan gives those of the ids that the transcript proves were refused before they ran.
//
// The proof is a field that the host writes at the top level of the result's row, never text, which a tool can imitate.
// An id that was used more than once must have been refused every time. A transcript that is missing, not a regular
// file, over 256 MiB or not read within a second proves nothing.
func NeverRan(transcript string, toolUseIDs []string) (refused []string) {
	calls := readCalls(transcript, toolUseIDs)
	for _, id := range toolUseIDs {
		c := calls[id]
		if c != nil && !c.mayHaveRun && c.refusals >= max(c.uses, 1) {
			refused = append(refused, id)
		}
	}
	return refused
}

// CallsIn gives the shell line, or else the input, of each of the calls that the transcript has exactly once.
func CallsIn(transcript string, toolUseIDs []string) map[string]string {
	texts := map[string]string{}
	for id, c := range readCalls(transcript, toolUseIDs) {
		if c.uses != 1 {
			continue
		}
		var shell struct {
			Command string `json:"command"`
		}
		_ = wire.Decode(c.input, &shell) // An input of any other form is shown whole.
		texts[id] = cmp.Or(shell.Command, string(c.input))
	}
	return texts
}

// readCalls gives what a transcript says of some ids, or nothing unless all of it could be read.
func readCalls(transcript string, toolUseIDs []string) map[string]*call {
	if len(toolUseIDs) == 0 {
		return nil
	}
	f, err := os.OpenFile(transcript, os.O_RDONLY|syscall.O_NONBLOCK, 0) // Opening a FIFO must not wait for a writer.
	if err != nil {
		return nil
	}
	defer f.Close() //nolint:errcheck // only read
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxTranscript {
		return nil
	}
	calls := indexCalls(toolUseIDs)
	if !scanRows(io.LimitReader(f, info.Size()), int(min(info.Size()+1, maxRow)), calls) {
		return nil
	}
	return calls.byID
}

// call is what a transcript says of one id.
type call struct {
	id             string
	input          wire.Raw
	uses, refusals int
	mayHaveRun     bool
}

// callIndex finds many ids in one pass over a row. A host's ids start alike, so only that start is searched for.
type callIndex struct {
	byID    map[string]*call
	starts  []string
	lengths []int
}

func indexCalls(ids []string) callIndex {
	x := callIndex{byID: map[string]*call{}}
	for _, id := range ids {
		if id != "" {
			x.byID[id] = &call{id: id}
			x.starts, x.lengths = append(x.starts, id[:min(len(id), len("toolu_"))]), append(x.lengths, len(id))
		}
	}
	slices.Sort(x.starts)
	slices.Sort(x.lengths)
	x.starts, x.lengths = slices.Compact(x.starts), slices.Compact(x.lengths)
	return x
}

// appendNamed adds the calls whose ids stand in text, each once.
func (x callIndex) appendNamed(named []*call, text []byte) []*call {
	for _, start := range x.starts {
		for rest := text; ; rest = rest[1:] {
			at := bytes.Index(rest, []byte(start))
			if at < 0 {
				break
			}
			rest = rest[at:]
			for _, n := range x.lengths {
				c := x.byID[string(rest[:min(n, len(rest))])]
				if c != nil && !slices.Contains(named, c) {
					named = append(named, c)
				}
			}
		}
	}
	return named
}

// scanRows notes every row that names a call, and reports whether it reached the end.
func scanRows(r io.Reader, bufferSize int, calls callIndex) bool {
	deadline := time.Now().Add(maxScanTime)
	rows := bufio.NewReaderSize(r, bufferSize)
	var seam []byte // the end of the last piece of a row too long to parse, where an id may begin
	for time.Now().Before(deadline) {
		line, err := rows.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		whole := !more && seam == nil
		if seam != nil {
			seam = append(seam, line[:min(len(line), 1024)]...)
		}
		var parsed *row
		for _, c := range calls.appendNamed(calls.appendNamed(nil, line), seam) {
			if whole && parsed == nil {
				parsed = new(row)
				whole = wire.Decode(line, parsed) == nil
			}
			if whole {
				c.note(parsed)
			} else {
				c.mayHaveRun = true
			}
		}
		seam = nil
		if more {
			seam = slices.Clone(line[max(0, len(line)-1024):])
		} else if err != nil {
			return errors.Is(err, io.EOF)
		}
	}
	return false
}

type row struct {
	Type    string `json:"type"`
	Message struct {
		Content wire.Raw `json:"content"` // text, or a list of blocks
	} `json:"message"`
	DeniedBeforeRun bool `json:"toolDenialBeforeRun"`
	Permission      struct {
		Decision string `json:"decision"`
	} `json:"permissionDecision"`
}

type block struct {
	Type      string   `json:"type"`
	ID        string   `json:"id"`
	ToolUseID string   `json:"tool_use_id"`
	Input     wire.Raw `json:"input"`
}

func (c *call) note(r *row) {
	// Rows of other types, such as the copy of an API request, repeat results without their fields.
	if r.Type != "user" && r.Type != "assistant" && r.Type != "" || r.Message.Content.Kind() != '[' {
		return
	}
	var blocks []block
	if wire.Decode(r.Message.Content, &blocks) != nil {
		c.mayHaveRun = true
		return
	}
	results, ours := 0, false
	for _, b := range blocks {
		switch {
		case b.Type == "tool_use" && b.ID == c.id:
			c.uses, c.input = c.uses+1, slices.Clone(b.Input)
		case b.Type == "tool_result":
			results++
			ours = ours || b.ToolUseID == c.id
		}
	}
	switch {
	case !ours:
	case results == 1 && (r.DeniedBeforeRun || r.Permission.Decision == "reject"):
		c.refusals++
	default:
		c.mayHaveRun = true
	}
}
