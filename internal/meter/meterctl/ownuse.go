package meterctl

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"time"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// OwnUseOrder has a session's meter count the agent's own use of its model, and say whether the agent may go on.
const OwnUseOrder = "own-use"

// OwnUseFile exists while a session's own use is counted. The hook creates it empty, and the session's meter keeps in
// it how far the transcript is booked.
func OwnUseFile(home, session string) string {
	return filepath.Join(Dir(home), "own-use", fileNameFor(session))
}

func fileNameFor(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:16])
}

// uncountedDir, in the meter's folder, has a file for each reason for which a session's own use was not counted.
const uncountedDir = "uncounted"

// NoteUncounted records that a host's own use is not counted in a session. why is the rest of a sentence that ends
// with "because".
func NoteUncounted(home, hostTitle, why string) {
	sentence := hostTitle + "'s own model use was not counted in a session of the last 24 hours, because " + why
	dir := filepath.Join(Dir(home), uncountedDir)
	_ = os.MkdirAll(dir, 0o700)
	_ = os.WriteFile(filepath.Join(dir, fileNameFor(sentence)), []byte(sentence), 0o600) // No limit depends on it.
}

// Uncounted gives the sentences that [NoteUncounted] has recorded in the last 24 hours.
func Uncounted(home string) (sentences []string) {
	dir := filepath.Join(Dir(home), uncountedDir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		sentence, _ := disk.Head(filepath.Join(dir, entry.Name()), 1<<10)
		if err == nil && len(sentence) > 0 && time.Since(info.ModTime()) < 24*time.Hour {
			sentences = append(sentences, text.Safe(string(sentence)))
		}
	}
	return sentences
}
