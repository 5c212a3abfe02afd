package dialect

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/vaduno/vaduno-hook/internal/disk"
)

const (
	planHeaders = "Anthropic-Ratelimit-Unified-"
	// keptTokens is the number of tokens that the file remembers. A subscription gets a new one every few hours.
	keptTokens = 32
)

// subscriptions knows which tokens the provider has shown to be a subscription's. Its file has a salt on the first
// line, and a hash of each such token on the others.
type subscriptions struct {
	dir string
	// known is keyed by the account. It wins over the file, so a file that cannot be written keeps no token prepaid.
	known memo[uint64, bool]
	mu    sync.Mutex
}

// coveredByPlan reports whether an answer's headers say that a subscription paid for it.
func coveredByPlan(h http.Header) bool {
	overage := strings.ToLower(h.Get(planHeaders + "Overage-In-Use"))
	// Only overage can pay for an answer that the plan has rejected.
	if overage != "" && overage != "false" || h.Get(planHeaders+"Status") == "rejected" {
		return false
	}
	for name := range h {
		if strings.HasPrefix(name, planHeaders) {
			return true
		}
	}
	return false
}

func (s *subscriptions) has(account uint64, token string) bool {
	prepaid, found := s.known.get(account)
	if !found {
		lines := s.read()
		prepaid = slices.Contains(lines, saltedHash(lines[0], token))
		s.known.set(account, prepaid)
	}
	return prepaid
}

// note records what a successful answer has shown about a token.
func (s *subscriptions) note(account uint64, token string, prepaid bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.has(account, token) == prepaid {
		return
	}
	s.known.set(account, prepaid)
	if s.dir == "" {
		return
	}
	lines := s.read()
	hash := saltedHash(lines[0], token)
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == hash })
	if prepaid {
		lines = slices.Insert(lines[:min(len(lines), keptTokens)], 1, hash)
	}
	// If this fails, the next meter learns the same from its first answer.
	_ = os.MkdirAll(s.dir, 0o700)
	_ = disk.Replace(s.file(), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

func (s *subscriptions) file() string { return filepath.Join(s.dir, "subscriptions") }

// read gives the file's lines, or only a new salt if it has none.
func (s *subscriptions) read() []string {
	var data []byte
	if s.dir != "" {
		data, _ = disk.Head(s.file(), 1<<16)
	}
	lines := strings.Fields(string(data))
	if len(lines) > 0 {
		return lines
	}
	return []string{rand.Text()}
}

func saltedHash(salt, token string) string {
	sum := sha256.Sum256([]byte(salt + "\n" + token))
	return hex.EncodeToString(sum[:])
}
