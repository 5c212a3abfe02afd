package codex

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// hookFeatures are the names of the feature that runs hooks, today's and the earlier one.
const hookFeatures = "hooks codex_hooks"

// setting is a value or a table in one of the host's TOML files. The zero value is one that is not there.
type setting struct{ node *tomldoc.Node }

// parse gives nothing for a file that is not valid, with which the host does not start.
func parse(data []byte) setting {
	root, err := tomldoc.Parse(configFile, data)
	if err != nil {
		return setting{}
	}
	return setting{root}
}

func load(path string) setting {
	data, _ := hookfile.Content(path) // A missing file sets nothing.
	return parse(data)
}

func (s setting) at(keys ...string) setting {
	for _, key := range keys {
		if s.node == nil || !s.node.IsTable() {
			return setting{}
		}
		s.node = s.node.Get(key)
	}
	return s
}

func (s setting) exists() bool       { return s.node != nil }
func (s setting) is(value bool) bool { return s.exists() && s.node.IsBool() && s.node.Bool() == value }

func (s setting) text() string {
	if !s.exists() {
		return ""
	}
	return s.node.Text()
}

// switches names the settings in a config that switch every hook off.
func switches(data []byte) (names []string) {
	config := parse(data)
	for feature := range strings.FieldsSeq(hookFeatures) {
		if config.at("features", feature).is(false) {
			names = append(names, "features."+feature+" = false")
		}
	}
	return names
}

// profileSuffix ends the name of a file in the user's folder that --profile lays over the config.
const profileSuffix = "." + configFile

// disables reports whether a config that is laid over the user's switches hooks off, or overrides the trust in them.
func disables(data []byte) bool {
	return switches(data) != nil || parse(data).at("hooks", "state").exists()
}

func judgeStart(s host.Start) string {
	a := shell.ReadArgs(s.Args, "-c --config --enable --disable -p --profile -m --model -s --sandbox -C --cd")
	for _, w := range a.Values("--disable") {
		if text.Among(w.Guess(), hookFeatures) {
			return "--disable " + w.Guess()
		}
	}
	if a.Operand(0) == "features" && a.Operand(1) == "disable" && text.Among(a.Operand(2), hookFeatures) {
		return "features disable " + a.Operand(2)
	}
	for _, w := range a.Values("-c --config") {
		key, _, _ := strings.Cut(w.Guess(), "=")
		if strings.HasPrefix(key, "hooks.state") || disables([]byte(w.Guess())) {
			return "-c " + key
		}
	}
	for _, w := range a.Values("-p --profile") {
		data, _ := hookfile.Content(filepath.Join(userDir(os.Getenv), w.Guess()+profileSuffix))
		if disables(data) {
			return "--profile " + w.Guess()
		}
	}
	return ""
}

// meteredShell is the [host.Shell] of a session that the user started with 'vaduno-hook run'.
type meteredShell string

func shellIn(project string) host.Shell {
	if os.Getenv(meterctl.AddressVariable) == "" {
		return nil
	}
	return meteredShell(project)
}

// Export fails, because the host takes its shell's variables only from the config, which all sessions share.
func (meteredShell) Export(host.Source) error {
	return errors.New("a hook cannot set the variables of Codex's shell; start it with 'vaduno-hook run -- codex'")
}

// Sandbox reads the config, because no event names the sandbox. By default the sandbox has no network.
func (project meteredShell) Sandbox() string {
	mode, network := "", false
	for _, path := range []string{userConfig(), filepath.Join(string(project), folder, configFile)} {
		config := load(path)
		if reroutes(config.at("shell_environment_policy")) {
			return "shell_environment_policy in " + path + " may keep the meter's variables from them"
		}
		s := config.at("sandbox_mode")
		if s.exists() {
			mode = s.text()
		}
		access := config.at("sandbox_workspace_write", "network_access")
		if access.exists() {
			network = access.is(true)
		}
	}
	if mode == "danger-full-access" || network && mode != "read-only" {
		return ""
	}
	return "Codex's sandbox keeps them from the meter unless its config sets sandbox_workspace_write.network_access"
}

// reroutes reports whether a policy for the shell's variables may drop or replace the proxy that the host inherited.
func reroutes(policy setting) bool {
	inherit := policy.at("inherit")
	if inherit.exists() && inherit.text() != "all" {
		return true
	}
	for name := range strings.FieldsSeq("HTTPS_PROXY https_proxy NO_PROXY no_proxy") {
		if policy.at("set", name).exists() {
			return true
		}
	}
	return policy.at("exclude").exists() || policy.at("include_only").exists() || policy.at("filters").exists()
}
