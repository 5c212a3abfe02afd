// Package hosts lists the adapters. A new host needs its own folder, and one line in [All].
package hosts

import (
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude"
	"github.com/vaduno/vaduno-hook/internal/host/stream"
)

// All gives every adapter, with the default one first.
func All() []host.Host {
	return []host.Host{
		claude.Host(),
		stream.Host(),
	}
}

// Default gives the adapter that commands use unless they are told otherwise.
func Default() host.Host { return All()[0] }

// NeverRan asks every adapter about a transcript. Each recognises only its own host's format.
func NeverRan(transcript string, ids []string) (refused []string) {
	for _, h := range All() {
		refused = append(refused, h.NeverRan(transcript, ids)...)
	}
	return refused
}

// StatusLine reads the session and its project from the input of a status line's command.
func StatusLine(input []byte) (session, project string) { return claude.StatusLine(input) }
