// Package tool knows the names of Claude Code's own tools. It imports nothing, so that the released API of resolve,
// which has always taken these names, can use it too.
package tool

// Shell is the tool that runs a shell line.
const Shell = "Bash"

// Kind gives the resolve.Kind of one of Claude Code's own tools, and "" for any other name.
func Kind(name string) string {
	switch name {
	case Shell, "PowerShell", "Monitor":
		return "shell"
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		return "write"
	case "Read", "Glob", "Grep", "LS", "LSP", "NotebookRead", "WebFetch", "WebSearch":
		return "read"
	}
	return ""
}
