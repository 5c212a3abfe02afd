package meterctl

import (
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"
)

// OwnUseOrder has a session's meter count the agent's own use of its model, and say whether the agent may go on.
const OwnUseOrder = "own-use"

// OwnUseFile exists while a session's own use is counted. The hook creates it empty, and the session's meter keeps in
// it how far the transcript is booked.
func OwnUseFile(home, session string) string {
	sum := sha256.Sum256([]byte(session))
	return filepath.Join(Dir(home), "own-use", hex.EncodeToString(sum[:16]))
}
