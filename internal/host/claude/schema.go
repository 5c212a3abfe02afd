package claude

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/host/claude/protocol"
	"github.com/vaduno/vaduno-hook/internal/host/jsondoc"
)

// The kinds of JSON value, as [jsondoc.Node.Is] takes them.
const (
	aText    = `"`
	aSwitch  = "tf"
	aNumber  = "0"
	aList    = "["
	anObject = "{"
)

// strictKinds gives the kinds that a key may have, for the keys whose wrong type makes the host skip the whole file.
// The host has more such keys than these, and forgives the type of some others.
func strictKinds(key string) string {
	switch key {
	case "$schema", "advisorModel", "agent", "apiKeyHelper", "autoMemoryDirectory", "autoUpdatesChannel",
		"awsAuthRefresh",
		"awsCredentialExport", "defaultShell", "gcpAuthRefresh", "language", "minimumVersion", "model",
		"otelHeadersHelper",
		"outputStyle", "plansDirectory", "attribution.commit", "attribution.pr", "permissions.defaultMode",
		"statusLine.type", "statusLine.command":
		return aText
	case "allowManagedHooksOnly", "alwaysThinkingEnabled", "autoCompactEnabled", "autoMemoryEnabled", "disableAllHooks",
		"enableAllProjectMcpServers", "fastMode", "includeCoAuthoredBy", "includeGitInstructions",
		"prefersReducedMotion",
		"promptSuggestionEnabled", "respectGitignore", "showThinkingSummaries", "skipDangerousModePermissionPrompt",
		"skipWebFetchPreflight", "spinnerTipsEnabled", "syntaxHighlightingDisabled", "verbose", "voiceEnabled",
		"sandbox.enabled":
		return aSwitch
	case "cleanupPeriodDays", "feedbackSurveyRate", "statusLine.padding":
		return aNumber
	case "allowedHttpHookUrls", "availableModels", "claudeMdExcludes", "companyAnnouncements", "httpHookAllowedEnvVars",
		"permissions.allow", "permissions.ask", "permissions.deny", "permissions.additionalDirectories":
		return aList
	case "autoMode", "enabledPlugins", "env", "fileSuggestion", "hooks", "modelOverrides", "permissions",
		"pluginConfigs",
		"sandbox", "skillOverrides", "spinnerVerbs", "statusLine", "worktree":
		return anObject
	case "attribution":
		return anObject + aSwitch
	}
	if strings.HasPrefix(key, "enabledPlugins.") {
		return aSwitch + aList
	}
	return ""
}

func kindName(kinds string) string {
	switch kinds[:1] {
	case aText:
		return "a string"
	case aNumber:
		return "a number"
	case aList:
		return "a list"
	case anObject:
		return "an object"
	}
	return "true or false"
}

// mistyped gives a value for which the host skips the whole file, and what is wrong with it.
func mistyped(root *jsondoc.Node) (*jsondoc.Node, string) {
	check := func(key string, n *jsondoc.Node) string {
		kinds := strictKinds(key)
		if kinds != "" && !n.Is(kinds) {
			return fmt.Sprintf("%q must be %s", key, kindName(kinds))
		}
		return outOfRange(key, n)
	}
	for _, top := range root.Children {
		if strictKinds(top.Name) == "" || root.Member(top.Name) != top {
			continue
		}
		problem := check(top.Name, top)
		if problem != "" {
			return top, problem
		}
		for _, n := range top.Of('{') {
			problem := check(top.Name+"."+n.Name, n)
			if problem != "" {
				return n, problem
			}
		}
	}
	// Under any other event, the host ignores a bad entry and still uses the file.
	for _, name := range []string{protocol.PreToolUse, protocol.PreSkillShellCommand, "PermissionRequest"} {
		groups := root.Member("hooks").Member(name)
		if groups != nil && !wellFormed(groups) {
			return groups, fmt.Sprintf("an entry of %q lacks a field or has one of the wrong type", name)
		}
	}
	return nil, ""
}

func outOfRange(key string, n *jsondoc.Node) string {
	const modes = "acceptEdits auto bypassPermissions default dontAsk manual plan"
	switch key {
	case "cleanupPeriodDays":
		days := n.Number()
		if days < 1 || days != float64(int64(days)) {
			return `"cleanupPeriodDays" must be a whole number above zero`
		}
	case "permissions.defaultMode":
		if !slices.Contains(strings.Fields(modes), n.Text()) {
			return `"permissions.defaultMode" must be one of: ` + modes
		}
	case "statusLine":
		if n.Member("type").Text() != "command" || n.Member("command") == nil {
			return `"statusLine" needs "type": "command" and a "command"`
		}
	}
	return ""
}

func wellFormed(groups *jsondoc.Node) bool {
	optional := func(n *jsondoc.Node, kinds string) bool { return n == nil || n.Is(kinds) }
	for _, group := range groups.Of('[') {
		if !group.Member("hooks").Is(aList) || !optional(group.Member("matcher"), aText) {
			return false
		}
		for _, hook := range group.Member("hooks").Children {
			kind, timeout := hook.Member("type").Text(), hook.Member("timeout")
			needs := cmp.Or(hook.Member("command"), hook.Member("prompt"), hook.Member("url"), hook.Member("tool"))
			if !slices.Contains([]string{"command", "prompt", "agent", "http", "mcp_tool"}, kind) || !needs.Is(aText) ||
				timeout != nil && timeout.Number() <= 0 || !optional(hook.Member("async"), aSwitch) ||
				!optional(hook.Member("if"), aText) {
				return false
			}
		}
	}
	return groups.Is(aList)
}
