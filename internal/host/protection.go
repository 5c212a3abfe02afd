package host

import "github.com/vaduno/vaduno-hook/internal/shell"

// Session describes the session that a call comes from. Only Home is always known.
type Session struct {
	// Home is absolute. Via names the registration that delivered the call.
	Home, Via string
	// Host names the host that the call came from.
	Host string
	// Project is the folder that the session started in, and Transcript is the session's file.
	Project, Transcript string
	// Metered says that the session's shell may have been given the meter's variables.
	Metered bool
}

// Protection says which of a host's files and commands an agent must not change or run. A refusal is a clause such as
// "it disables the plugin", and is empty where there is no objection.
type Protection interface {
	// Places lists the session's protected files and folders.
	Places() []Place
	// SettingsAt finds other settings files that a change to a path would reach, such as another project's.
	// With whole, the change reaches all that a folder holds.
	SettingsAt(path string, whole bool) []Place
	// UserSettings gives the file that the user scope would have in an environment.
	UserSettings(getenv func(string) string) string
	// Variables gives the names and values of the host's variables that a shell line may take a path from.
	Variables() [][2]string
	// Programs gives the names of the host's own program, with spaces between them. JudgeStart judges a run of it.
	Programs() string
	JudgeStart(Start) string
	// JudgeChange says why a running session must not take up its settings as they now are on disk.
	JudgeChange(Event) string
}

// Place is a protected file or folder.
type Place struct {
	// What names the place in a refusal.
	Path, What string
	// JudgeEdit is set for a settings file, which may be changed in any way that leaves the hook on.
	JudgeEdit func(Edit) string
	// Covers is set for a folder that also holds the agent's own files. It reports whether the path with these names
	// below the folder is protected, given whether it may end in Ext and whether all that it holds would change.
	Covers func(below []string, hasExt, whole bool) bool
	Ext    string
}

// Edit is what a call would do to a settings file.
type Edit struct {
	Path          string
	Before, After []byte
	// Known says that After could be predicted. MayAppend says that it might be added to Before, not replace it.
	Known, MayAppend bool
}

// Start is a run of a host's own program in a shell line.
type Start struct {
	Args []shell.Word
	// Env gives the value that the line sets for a variable, and Path gives the file that a word names.
	Env  func(name string) shell.Word
	Path func(shell.Word) string
}
