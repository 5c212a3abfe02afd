// Package inbox lets a call be settled while the ledger cannot be reached. It keeps small files in the home:
//
//	awaited/  one marker for each call that holds budget
//	denied/   one marker for each call whose denial never reached the ledger
//	kept/     settlements that could not be written yet, and those that apply if a running meter dies
//
// A local guard and a team's member both settle through it.
package inbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// Inbox is the path of a home. The empty Inbox awaits nothing and can keep nothing.
type Inbox string

const (
	awaitedDir = "awaited"
	deniedDir  = "denied"
	keptDir    = "kept"
)

func markerName(session, toolUseID string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(session), session, toolUseID))
	return fmt.Sprintf("%x", sum[:16])
}

func (in Inbox) mark(dir, session, toolUseID string) error {
	if in == "" {
		return nil
	}
	return inFolder(filepath.Join(string(in), dir, markerName(session, toolUseID)), func(path string) error {
		return os.WriteFile(path, nil, 0o600)
	})
}

func (in Inbox) has(dir, marker string) bool {
	_, err := os.Lstat(filepath.Join(string(in), dir, marker))
	return in != "" && err == nil
}

// sweep removes the markers in a folder that are older than age, except those that are still needed.
func (in Inbox) sweep(dir string, age time.Duration, needed func(name string) bool) {
	files, _ := os.ReadDir(filepath.Join(string(in), dir))
	for _, file := range files {
		if needed(file.Name()) {
			continue
		}
		info, err := file.Info()
		if err == nil && time.Since(info.ModTime()) > age {
			_ = os.Remove(filepath.Join(string(in), dir, file.Name()))
		}
	}
}

// inFolder writes a file, and creates its folder if that is missing.
func inFolder(path string, write func(string) error) error {
	err := write(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.Mkdir(filepath.Dir(path), 0o700)
		if err == nil || errors.Is(err, fs.ErrExist) {
			err = write(path)
		}
	}
	return err
}

// Await notes that a call holds budget, so that its result is settled even if no rule matches it by then.
// The note is not synced to disk. If it is lost, the hold only stays counted.
func (in Inbox) Await(session, toolUseID string) error {
	return in.mark(awaitedDir, session, toolUseID)
}

// Awaits reports whether a call's result is awaited.
func (in Inbox) Awaits(session, toolUseID string) bool {
	return in.has(awaitedDir, markerName(session, toolUseID))
}

// Forget removes the note that a call's result is awaited.
func (in Inbox) Forget(session, toolUseID string) {
	if in != "" {
		_ = os.Remove(filepath.Join(string(in), awaitedDir, markerName(session, toolUseID)))
	}
}

// Denied notes a denial that the ledger does not know of. The transcript will show it as a refusal, which must not
// release another call that has the same id.
func (in Inbox) Denied(session, toolUseID string) {
	if in == "" || toolUseID == "" {
		return
	}
	if in.mark(deniedDir, session, toolUseID) != nil {
		// Removing a file works even on a full disk. It has the same effect, since only an awaited call is released.
		in.Forget(session, toolUseID)
	}
	in.sweep(deniedDir, deniedLife, func(name string) bool { return in.has(awaitedDir, name) })
}

// Transcripts is how a host proves which calls never ran. It is the type of budget.Options.NeverRan.
type Transcripts = func(transcript string, toolUseIDs []string) []string

// OpenHolds is a ledger's list of the calls that still hold budget.
type OpenHolds struct {
	Holds []ledger.Hold `json:"holds"`
	// Complete says that the list leaves no hold out.
	Complete bool `json:"complete,omitzero"`
}

// ListHolds gives the newest 256 open holds of a ledger. The limit bounds the work of one authorization.
func ListHolds(ctx context.Context, store ledger.Store) (OpenHolds, error) {
	const most = 256
	holds, err := ledger.View(ctx, store, func(tx *ledger.Tx) ([]ledger.Hold, error) { return tx.Holds(most), nil })
	return OpenHolds{holds, len(holds) < most}, err
}

const (
	// readingTime bounds the time that transcripts may take from an authorization. What is not read stays held.
	readingTime = time.Second
	// markingTime is longer than any authorization takes from writing its marker to committing its hold.
	markingTime = time.Minute
	// deniedLife is how long a denial is remembered while no hold has its id.
	deniedLife = 7 * 24 * time.Hour
)

// Refused gives the open holds whose transcripts prove that they never ran. It asks for the list only if some call is
// awaited. It also removes the markers of holds that were ended elsewhere, such as by an admin on a team's server.
func (in Inbox) Refused(list func() (OpenHolds, error), neverRan Transcripts) (refused []ledger.Hold, err error) {
	if neverRan == nil || !in.awaitsAny() {
		return nil, nil
	}
	open, err := list()
	if err != nil {
		return nil, err
	}
	var markers, transcripts []string
	ids := map[string][]string{}
	for _, h := range open.Holds {
		markers = append(markers, markerName(h.Session, h.ToolUseID))
		if h.Transcript != "" && ids[h.Transcript] == nil {
			transcripts = append(transcripts, h.Transcript)
		}
		ids[h.Transcript] = append(ids[h.Transcript], h.ToolUseID)
	}
	if open.Complete {
		in.sweep(awaitedDir, markingTime, func(name string) bool { return slices.Contains(markers, name) })
	}
	began := time.Now()
	for _, transcript := range transcripts {
		if time.Since(began) > readingTime {
			break
		}
		proven := neverRan(transcript, ids[transcript])
		for _, h := range open.Holds {
			if h.Transcript == transcript && slices.Contains(proven, h.ToolUseID) &&
				in.Awaits(h.Session, h.ToolUseID) && !in.has(deniedDir, markerName(h.Session, h.ToolUseID)) {
				refused = append(refused, h)
			}
		}
	}
	return refused, nil
}

func (in Inbox) awaitsAny() bool {
	dir, err := os.Open(filepath.Join(string(in), awaitedDir))
	if err != nil {
		return false
	}
	names, _ := dir.Readdirnames(1)
	_ = dir.Close()
	return in != "" && len(names) > 0
}
