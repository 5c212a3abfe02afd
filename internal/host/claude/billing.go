package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const (
	anthropic = "api.anthropic.com"
	// planToken starts the token of a subscription.
	planToken = "sk-ant-oat"
)

// Merchant goes through the ways to sign in, in the order in which the host prefers them.
func (ownUse) Merchant(e host.Event) string {
	token, key := os.Getenv("ANTHROPIC_AUTH_TOKEN"), os.Getenv("ANTHROPIC_API_KEY")
	switch {
	case isOn(os.Getenv("CLAUDE_CODE_USE_BEDROCK")):
		return "amazonaws.com"
	case isOn(os.Getenv("CLAUDE_CODE_USE_VERTEX")):
		return "googleapis.com"
	case isOn(os.Getenv("CLAUDE_CODE_USE_FOUNDRY")):
		return "azure.com"
	case strings.HasPrefix(token, planToken):
		return ""
	case token != "":
		return anthropic
	}
	t := sessionTarget(e.Project, e.Turn.Transcript)
	login := readLogin(userDir(t, os.Getenv))
	switch {
	case key != "" && !login.declined(key), slices.ContainsFunc(base.Read(t).Files, hasKeyHelper):
		return anthropic
	case os.Getenv("CLAUDE_CODE_OAUTH_TOKEN") != "":
		return ""
	case login.ConsoleKey != "":
		return anthropic
	}
	return ""
}

// hasKeyHelper reports whether a file names a program that gives the host its API key.
func hasKeyHelper(f hookfile.Loaded) bool {
	return f.Unusable == nil && f.Root.Member("apiKeyHelper").Text() != ""
}

// login is what the host remembers of how its user signs in.
type login struct {
	// ConsoleKey is left by a login to the Console, which bills by use.
	ConsoleKey string `json:"primaryApiKey"`
	Answers    struct {
		// Rejected has the ends of the keys that the user has told the host not to use.
		Rejected []string `json:"rejected"`
	} `json:"customApiKeyResponses"`
}

func readLogin(userDir string) (l login) {
	dir := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Dir(userDir))
	data, _ := hookfile.Content(filepath.Join(dir, ".claude.json"))
	_ = wire.Decode(data, &l) // Without the file, the host knows nothing either.
	return l
}

// declined reports whether the host leaves a key in its environment unused. With nobody to ask, it always uses the key.
func (l login) declined(key string) bool {
	const kept = 20
	return os.Getenv("CLAUDE_CODE_SESSION_ATTENDED") != "0" &&
		slices.Contains(l.Answers.Rejected, key[max(len(key)-kept, 0):])
}
