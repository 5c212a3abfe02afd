// Package hosts lists the adapters. A new host needs its own folder, and one line in [All].
package hosts

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/claude"
	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/host/codex"
	"github.com/vaduno/vaduno-hook/internal/host/copilot"
	"github.com/vaduno/vaduno-hook/internal/host/gemini"
	"github.com/vaduno/vaduno-hook/internal/host/opencode"
	"github.com/vaduno/vaduno-hook/internal/host/stream"
)

// All gives every adapter, with the default one first.
func All() []host.Host {
	return []host.Host{
		claude.Host(),
		codex.Host(),
		gemini.Host(),
		opencode.Host(),
		copilot.Host(),
		stream.Host(),
	}
}

// Default gives the adapter that commands use unless they are told otherwise.
func Default() host.Host { return All()[0] }

// Installable gives the adapters of the hosts that have settings to register in.
func Installable() []host.Host {
	return slices.DeleteFunc(All(), func(h host.Host) bool { return h.Installer == nil })
}

// Names gives the names of the installable hosts.
func Names() (names []string) {
	for _, h := range Installable() {
		names = append(names, h.Name)
	}
	return names
}

// Named gives an installable host. For an unknown name it gives the default one, along with an error.
func Named(name string) (host.Host, error) {
	for _, h := range Installable() {
		if h.Name == name {
			return h, nil
		}
	}
	return Default(), fault.Hint(fmt.Errorf("unknown host %q", name), "the hosts are %s", strings.Join(Names(), ", "))
}

// Flag gives what a command needs after its name to act on a host, which is nothing for the default one.
func Flag(h host.Host) string {
	if h.Name == Default().Name {
		return ""
	}
	return " --host " + h.Name
}

// Answering gives the events of a host's registration. Those of the default host include the hosts that also run it.
func Answering(h host.Host) host.Events {
	if h.Name != Default().Name {
		return h.Events
	}
	return shared{h.Events}
}

// shared answers each event in the dialect of the host that sent it.
type shared struct{ host.Events }

func (s shared) Decode(data []byte) (host.Event, error) {
	for _, h := range All() {
		if h.SharesDefaultHook != nil && h.SharesDefaultHook(data) {
			e, err := h.Decode(data)
			e.Host = h.Name
			return e, err
		}
	}
	return s.Events.Decode(data)
}

func (s shared) Encode(e host.Event, a host.Answer, stdout, stderr io.Writer) int {
	h, _ := Named(cmp.Or(e.Host, Default().Name))
	return h.Encode(e, a, stdout, stderr)
}

// NeverRan asks every adapter about a transcript. Each recognises only its own host's format.
func NeverRan(transcript string, ids []string) (refused []string) {
	for _, h := range All() {
		refused = append(refused, h.NeverRan(transcript, ids)...)
	}
	return refused
}

// CallsIn gives the text of some calls from their transcript. Only Claude Code's transcripts are read.
func CallsIn(transcript string, ids []string) map[string]string {
	return protocol.CallsIn(transcript, ids)
}

// StatusLine reads the session and its project from the input of a status line's command.
func StatusLine(input []byte) (session, project string) { return claude.StatusLine(input) }
