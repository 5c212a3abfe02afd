package claude

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// ownUse is Claude Code's [host.OwnUse].
type ownUse struct{}

func (ownUse) Files(transcript string) (files []string) {
	info, err := os.Stat(transcript)
	if err == nil && info.Mode().IsRegular() {
		files = append(files, transcript)
	}
	subagents := filepath.Join(strings.TrimSuffix(transcript, ".jsonl"), "subagents")
	_ = filepath.WalkDir(subagents, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasSuffix(path, ".jsonl") {
			files = append(files, path)
		}
		return nil
	})
	return files
}

// usageRow is a row of the type "assistant", which holds one block of a reply, or of the type "cost-state", which the
// host writes when it leaves a session.
type usageRow struct {
	Type string    `json:"type"`
	At   time.Time `json:"timestamp"`
	// These fields tell replies apart when a gateway gives them all one id.
	Request    string `json:"requestId"`
	RequestRef string `json:"requestRef"`
	Message    struct {
		ID      string   `json:"id"`
		Model   string   `json:"model"`
		Content wire.Raw `json:"content"`
		Usage   usage    `json:"usage"`
	} `json:"message"`
	Totals map[string]struct {
		Input        int64 `json:"inputTokens"`
		Output       int64 `json:"outputTokens"`
		CacheRead    int64 `json:"cacheReadInputTokens"`
		CacheWrite   int64 `json:"cacheCreationInputTokens"`
		CacheWrite1h int64 `json:"cacheCreationEphemeral1hInputTokens"`
		Searches     int64 `json:"webSearchRequests"`
	} `json:"modelUsage"`
}

// usage is that of Anthropic's API, whose input leaves out the cache. Only an iteration has a type and a model.
type usage struct {
	Type       string `json:"type"`
	Model      string `json:"model"`
	Input      int64  `json:"input_tokens"`
	Output     int64  `json:"output_tokens"`
	CacheRead  int64  `json:"cache_read_input_tokens"`
	CacheWrite int64  `json:"cache_creation_input_tokens"`
	Writes     struct {
		Short int64 `json:"ephemeral_5m_input_tokens"`
		Long  int64 `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Tools struct {
		Searches int64 `json:"web_search_requests"`
	} `json:"server_tool_use"`
	Speed      string  `json:"speed"`
	Region     string  `json:"inference_geo"`
	Iterations []usage `json:"iterations"`
}

func (ownUse) Row(line []byte) (row host.Row) {
	var r usageRow
	relevant := bytes.Contains(line, []byte(`"usage"`)) || bytes.Contains(line, []byte(`"modelUsage"`))
	if !relevant || wire.Decode(line, &r) != nil || r.Type == "user" || r.Type == "system" {
		return leastOf(line)
	}
	switch {
	case r.Type == "cost-state":
		for model, t := range r.Totals {
			u := usage{Input: t.Input, Output: t.Output, CacheRead: t.CacheRead, CacheWrite: t.CacheWrite}
			u.Writes.Long, u.Tools.Searches = t.CacheWrite1h, t.Searches
			row.Uses = append(row.Uses, u.of(model))
		}
	case r.Type == "assistant" && r.Message.ID != "":
		row.Reply, row.At = r.Message.ID+r.Request+r.RequestRef, r.At
		row.Uses = r.Message.Usage.rounds(r.Message.Model)
		var blocks []struct {
			ID string `json:"id"`
		}
		_ = wire.Decode(r.Message.Content, &blocks) // Plain text holds no call.
		for _, block := range blocks {
			if block.ID != "" {
				row.Calls = append(row.Calls, block.ID)
			}
		}
	}
	return row
}

// leastOf reads a row that a compaction or a web search has left. Those requests have no row with their usage.
func leastOf(line []byte) host.Row {
	var r struct {
		ID         string    `json:"uuid"`
		At         time.Time `json:"timestamp"`
		Compaction struct {
			Tokens int64 `json:"preTokens"`
		} `json:"compactMetadata"`
		IsSummary bool `json:"isCompactSummary"`
		Result    struct {
			Searches int64 `json:"searchCount"`
		} `json:"toolUseResult"`
	}
	has := func(key string) bool { return bytes.Contains(line, []byte(key)) }
	if !has(`"preTokens"`) && !has(`"isCompactSummary"`) && !has(`"searchCount"`) || wire.Decode(line, &r) != nil {
		return host.Row{}
	}
	// At its cheapest, a compaction reads the whole conversation from the cache.
	use := host.Use{Input: r.Compaction.Tokens, CacheRead: r.Compaction.Tokens, Searches: r.Result.Searches}
	if r.IsSummary {
		const ownBytes, mostBytesPerToken = 2000, 6 // The host adds some text and fields of its own.
		use.Output = max(int64(len(line))-ownBytes, 0) / mostBytesPerToken
	}
	if r.ID == "" || use == (host.Use{}) {
		return host.Row{}
	}
	use.Provider = "anthropic"
	return host.Row{Reply: r.ID, At: r.At, Uses: []host.Use{use}, Least: true}
}

// rounds gives the requests that a reply took. Its own counts are the sum of the iterations of the type "message".
func (u usage) rounds(model string) (uses []host.Use) {
	itemized := slices.ContainsFunc(u.Iterations, func(i usage) bool { return strings.HasSuffix(i.Type, "message") })
	if !itemized {
		uses = append(uses, u.of(model))
	}
	for _, i := range u.Iterations {
		i.Speed, i.Region = u.Speed, u.Region
		uses = append(uses, i.of(model))
	}
	uses[0].Searches = u.Tools.Searches
	return uses
}

func (u usage) of(model string) host.Use {
	if u.Model != "" {
		model = u.Model
	}
	model, _, _ = strings.Cut(model, "[") // "[1m]" only asks for the long context window.
	written := max(u.CacheWrite, u.Writes.Short+u.Writes.Long)
	return host.Use{
		Provider: "anthropic", Model: model, Speed: u.Speed, Region: u.Region,
		Input: u.Input + u.CacheRead + written, Output: u.Output, Searches: u.Tools.Searches,
		CacheRead: u.CacheRead, CacheWrite: written, CacheWrite1h: u.Writes.Long,
	}
}
