// Package host defines what an adapter gives the engine. A host is a program that runs an agent's tools.
//
// Each adapter lives in a folder below this one, and is the only code that knows its host's events, tool names and
// settings. It implements [Events] and, if it can be installed, [Installer]. Package hosts lists the adapters.
package host

// Host is one adapter.
type Host struct {
	// Name is what users type to choose the host, and Title is what its makers call it.
	Name, Title string
	Events
	// Installer is nil for a host that has no settings to register in.
	Installer Installer
	// MetersSessions says that its events have a [Shell]. Any other host is metered by starting it with 'vaduno-hook
	// run'.
	MetersSessions bool
	// OwnUse is nil for a host whose own requests to its model are counted only under 'vaduno-hook run'.
	OwnUse OwnUse
	// SharesDefaultHook is set for a host that also runs the default host's registration. It reports whether an event
	// that came through that registration is from this host. It runs for every event, so it must be fast.
	SharesDefaultHook func(event []byte) bool
}

// ProbeTool is a tool that no host has, which doctor calls to prove that the hook runs. The call is always denied and
// leaves no trace. Its code is RULE_DENIED if a payment could have been judged, and otherwise the code a payment would
// get.
const ProbeTool = "vaduno-hook:probe"
