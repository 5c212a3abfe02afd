package codex

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/host/jsondoc"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const review = "start codex, type /hooks, and trust the entries that run vaduno-hook"

// identity is how the host knows one of our entries. It runs the entry only while the user's config has the hash under
// the key, in hooks.state. The key holds the entry's position, so moving an entry loses its trust as changing it does.
type identity struct{ event, key, hash string }

func identities(path string, data []byte) (found []identity) {
	doc, err := jsondoc.Read(data, false)
	if err != nil {
		return nil
	}
	for _, e := range layout.Entries(doc.Root, hookfile.Ours) {
		label := strings.Join(text.Words(e.Event.Name), "_")
		key := fmt.Sprintf("%s:%s:%d:%d", path, label, slices.Index(e.Event.Children, e.Group),
			slices.Index(e.Group.Member("hooks").Children, e.Hook))
		found = append(found, identity{e.Event.Name, key, hash(label, e)})
	}
	return found
}

// hash gives the host's hash of an entry: that of its compact JSON, with defaults filled in and keys sorted.
func hash(label string, e hookfile.Entry) string {
	optional := func(name string, value *jsondoc.Node) string {
		if !value.Is(`"`) {
			return ""
		}
		// The host uses the same minimal escaping.
		member, _ := jsontext.AppendQuote([]byte(`,"`+name+`":`), value.Text())
		return string(member)
	}
	seconds := 600
	timeout := e.Hook.Member("timeout")
	if timeout != nil {
		seconds = max(int(timeout.Number()), 1)
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil,
		`{"event_name":"%s","hooks":[{"async":%t%s%s,"timeout":%d,"type":"command"}]%s}`,
		label, e.Hook.Member("async").Is("t"), optional("command", e.Hook.Member("command")), optional("statusMessage",
			e.Hook.Member("statusMessage")),
		seconds, optional("matcher", e.Group.Member("matcher")))))
}

// trustState is what a user's config says about an entry.
type trustState int

const (
	trusted trustState = iota
	untrusted
	stale
	disabled
)

func (id identity) trustState(config setting) trustState {
	switch state := config.at("hooks", "state", id.key); {
	case state.at("enabled").is(false):
		return disabled
	case !state.at("trusted_hash").exists():
		return untrusted
	case state.at("trusted_hash").text() != id.hash:
		return stale
	}
	return trusted
}

// registered gives our entries in a file on disk. The host follows the links in $CODEX_HOME before it makes a key.
func registered(path string) []identity {
	data, _ := hookfile.Content(path) // A missing file has none.
	dir := os.Getenv(homeVariable)
	if dir != "" && filepath.Dir(path) == filepath.Clean(dir) {
		dir, err := filepath.EvalSymlinks(dir)
		if err == nil {
			path = filepath.Join(dir, filepath.Base(path))
		}
	}
	return identities(path, data)
}

// trustsProject reports whether the host reads a project's own files. The nearest folder with a setting decides,
// up to the top of the repository.
func trustsProject(config setting, dir string) bool {
	for ; ; dir = filepath.Dir(dir) {
		level := config.at("projects", dir, "trust_level")
		if level.exists() {
			return level.text() == "trusted"
		}
		_, err := os.Lstat(filepath.Join(dir, ".git"))
		if err == nil || dir == filepath.Dir(dir) {
			return false
		}
	}
}

func obstacles(settings hookfile.Settings, f hookfile.Loaded) (found host.Findings) {
	t := settings.Target
	profiles, _ := os.ReadDir(userDir(os.Getenv))
	for _, profile := range profiles {
		name, is := strings.CutSuffix(profile.Name(), profileSuffix)
		if is {
			path := filepath.Join(userDir(os.Getenv), profile.Name())
			data, _ := hookfile.Content(path)
			if switches(data) != nil {
				found.Add(host.Warning, "switched-off", "remove "+switches(data)[0]+" from "+path,
					"Codex runs no hook when it is started with --profile %s.", name)
			}
		}
	}
	if f.Scope == host.Managed { // The host trusts an administrator's hooks.
		return found
	}
	if managedOnly(load(requirements(t))) {
		found.Add(host.Fault, "switched-off",
			"have an administrator run: vaduno-hook init --host codex --scope managed",
			"allow_managed_hooks_only in %s makes Codex skip %s.", requirements(t), f.Path)
	}
	config := load(userConfig())
	if f.Scope == host.Project && !trustsProject(config, t.Project) {
		found.Add(host.Fault, "trust", "start codex in that folder, and trust it when asked",
			"Codex silently skips %s, because you have not trusted the folder %s.", f.Path, t.Project)
	}
	var events [disabled + 1][]string
	for _, id := range registered(f.Path) {
		s := id.trustState(config)
		events[s] = append(events[s], id.event)
	}
	for s, why := range [...]string{
		untrusted: "you have not trusted it yet", stale: "it has changed or moved since you trusted it",
		disabled: "it is disabled in " + userConfig(),
	} {
		if why == "" || events[s] == nil {
			continue
		}
		level, fix := host.Fault, review
		if slices.Equal(events[s], []string{sessionStart}) {
			level = host.Warning
		}
		if trustState(s) == disabled {
			fix = "start codex, type /hooks, and enable the entries that run vaduno-hook"
		}
		found.Add(level, "trust", fix, "Codex silently skips the hook in %s (%s), because %s.", f.Path,
			strings.Join(events[s], ", "), why)
	}
	return found
}

// judgeConfig refuses an edit of the user's config that gives or takes the trust in one of our entries. Only the user
// may decide that.
func judgeConfig(t host.Target, e host.Edit) string {
	before, after := parse(e.Before), parse(e.After)
	project := registered(filepath.Join(t.Project, folder, hooksFile))
	for _, id := range slices.Concat(registered(filepath.Join(userDir(os.Getenv), hooksFile)), project) {
		switch {
		case id.trustState(before) == id.trustState(after):
		case e.MayAppend:
			return "it may overwrite or add to Codex's trust in the hook. A patch may change any other setting"
		default:
			return "it changes whether Codex trusts the hook's " + id.event + " entry"
		}
	}
	if project != nil && trustsProject(before, t.Project) && !trustsProject(after, t.Project) {
		return "it takes Codex's trust from " + t.Project + ", which holds the hook"
	}
	return ""
}

// judgeHooks refuses an edit of a file of hooks after which the host would no longer know our entries.
func judgeHooks(e host.Edit) string {
	now := identities("", e.After)
	for _, id := range identities("", e.Before) {
		if !slices.Contains(now, id) {
			return "it moves or changes the hook's " + id.event +
				" entry, which Codex then no longer trusts. Add other hooks after it"
		}
	}
	return ""
}

func managedOnly(requirements setting) bool {
	return requirements.at("allow_managed_hooks_only").is(true)
}

func judgeRequirements(e host.Edit) string {
	if managedOnly(parse(e.After)) && !managedOnly(parse(e.Before)) {
		return "it sets allow_managed_hooks_only"
	}
	return ""
}
