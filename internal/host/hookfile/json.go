package hookfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/host/jsondoc"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// JSON is the [Format] of settings that list commands under "hooks", by event. The zero value has Claude Code's shape,
// which other hosts have taken over:
//
//	{"hooks": {"EVENT": [{"matcher": "*", "hooks": [{"type": "command", "command": "…"}]}]}}
type JSON struct {
	Events []Event
	// Comments says that the host allows // and /* */ comments.
	Comments bool
	// Flat says that an event lists its entries directly, with no groups between.
	Flat bool
	// CommandKey and TimeoutKey name an entry's fields, if not "command" and "timeout". PerSecond is how many units of
	// the timeout make a second, if not one.
	CommandKey, TimeoutKey string
	PerSecond              int
	// GateSeconds, if set, is the timeout of a gate, for a host that accepts a longer one than usual.
	GateSeconds int
	// Name, if set, is each entry's "name".
	Name string
	// Block ends the command line of a gate, if not [Block].
	Block string
	// Own is set for a file that is ours alone. It is what a new file holds, and a file left with no more is removed.
	Own string
}

// These hosts run the tool when a hook times out, so a gate's timeout is long: a hook that is stuck then holds the tool
// up. The hook's own deadline is 5 s.
const (
	gateSeconds, otherSeconds = 600, 30
	leastSeconds              = 5
)

func (j JSON) commandKey() string { return cmp.Or(j.CommandKey, "command") }

// Command gives an entry's command line. For one with "args", which runs without a shell, it is the line that does the same.
func (j JSON) Command(hook *jsondoc.Node) string {
	command, args := hook.Member(j.commandKey()).Text(), hook.Member("args")
	if !args.Is("[") {
		return command
	}
	words := []string{text.Quote(command)}
	for _, arg := range args.Children {
		words = append(words, text.Quote(arg.Text()))
	}
	return strings.Join(words, " ")
}
func (j JSON) timeoutKey() string { return cmp.Or(j.TimeoutKey, "timeout") }

// Entry is one hook in a file. In a flat file, Group is the Hook itself.
type Entry struct{ Event, Group, Hook *jsondoc.Node }

// MatchesAll reports whether the entry runs for every tool.
func (e Entry) MatchesAll() bool {
	matcher := e.Group.Member("matcher")
	return matcher == nil || matcher.Is(`"`) && slices.Contains([]string{"", "*", ".*"}, matcher.Text())
}

// Entries gives the entries whose command is wanted. Of an event that is named twice, only the last counts.
func (j JSON) Entries(root *jsondoc.Node, wanted func(command string) bool) (found []Entry) {
	events := root.Member("hooks")
	for _, event := range events.Of('{') {
		for _, group := range event.Of('[') {
			hooks := group.Member("hooks").Of('[')
			if j.Flat {
				hooks = []*jsondoc.Node{group}
			}
			for _, hook := range hooks {
				if wanted(j.Command(hook)) && events.Member(event.Name) == event {
					found = append(found, Entry{event, group, hook})
				}
			}
		}
	}
	return found
}

// Open parses a file that is to be edited, and refuses one that has no place for our entries.
func (j JSON) Open(path string, data []byte) (*jsondoc.Doc, error) {
	doc, err := jsondoc.Open(data, j.Comments)
	if err == nil {
		err = j.checkShape(doc)
	}
	if err == nil {
		return doc, nil
	}
	without := "comments or trailing commas"
	if j.Comments {
		without = "trailing commas"
	}
	return nil, fault.Hint(fmt.Errorf("%s:%w", path, err), "nothing was changed; fix the file (UTF-8 JSON, without %s) and run this again", without)
}

func (j JSON) checkShape(doc *jsondoc.Doc) error {
	hooks := doc.Root.Member("hooks")
	if hooks != nil && !hooks.Is("{") {
		return doc.ErrorAt(hooks, errors.New(`"hooks" must be an object`))
	}
	for _, e := range j.Events {
		if groups := hooks.Member(e.Name); groups != nil && !groups.Is("[") {
			return doc.ErrorAt(groups, fmt.Errorf("%q must be a list", e.Name))
		}
	}
	return nil
}

// Set leaves a file with one entry of ours for each of the events, and no other. One that was there is replaced where it stands.
func (j JSON) Set(path string, doc *jsondoc.Doc, events []Event, entry func(Event) (wire.Raw, error)) error {
	err := j.keepOnly(doc, events)
	for _, e := range events {
		hook, errEntry := entry(e)
		if err = cmp.Or(err, errEntry); err == nil {
			err = j.put(doc, e.Name, hook)
		}
	}
	if err != nil {
		return fault.Hint(fmt.Errorf("the edit would break %s:%w", path, err), "nothing was changed; register the hook by hand")
	}
	return nil
}

// keepOnly removes our entries. For each of these events it keeps the first entry that matches every tool.
func (j JSON) keepOnly(doc *jsondoc.Doc, events []Event) error {
	open := map[string]bool{}
	for _, e := range events {
		open[e.Name] = true
	}
	for i, entries := 0, j.Entries(doc.Root, Ours); i < len(entries); {
		e := entries[i]
		if open[e.Event.Name] && (j.Flat || e.Group.Member("matcher").Text() == "*") {
			open[e.Event.Name] = false
			i++
			continue
		}
		path := []*jsondoc.Node{doc.Root, doc.Root.Member("hooks"), e.Event, e.Group}
		if list := e.Group.Member("hooks"); !j.Flat && len(list.Children) > 1 {
			path = append(path, list, e.Hook)
		}
		if err := doc.Remove(path...); err != nil {
			return err
		}
		entries = j.Entries(doc.Root, Ours)
	}
	return nil
}

// put makes hook our entry for an event.
func (j JSON) put(doc *jsondoc.Doc, event string, hook wire.Raw) error {
	for _, e := range j.Entries(doc.Root, Ours) {
		switch {
		case e.Event.Name != event:
		case e.Hook.Equals(hook):
			return nil
		default:
			return doc.Replace(e.Hook, hook)
		}
	}
	group := string(hook)
	if !j.Flat {
		group = `{"matcher":"*","hooks":[` + group + `]}`
	}
	hooks := doc.Root.Member("hooks")
	switch groups := hooks.Member(event); {
	case hooks == nil:
		return doc.Add(doc.Root, "hooks", wire.Raw(`{"`+event+`":[`+group+`]}`))
	case groups == nil:
		return doc.Add(hooks, event, wire.Raw(`[`+group+`]`))
	default:
		return doc.Add(groups, "", wire.Raw(group))
	}
}

// Edit implements [Format].
func (j JSON) Edit(path string, data []byte, r *Registration) ([]byte, error) {
	if j.Own != "" && len(bytes.TrimSpace(data)) == 0 {
		data = []byte(j.Own)
	}
	doc, err := j.Open(path, data)
	if err != nil {
		return nil, err
	}
	events := slices.DeleteFunc(slices.Clone(j.Events), func(e Event) bool { return r == nil || r.Observe && !e.Observed })
	err = j.Set(path, doc, events, func(e Event) (wire.Raw, error) {
		seconds := otherSeconds
		if e.Gate && !r.Observe {
			seconds = cmp.Or(j.GateSeconds, gateSeconds)
		}
		entry := map[string]any{"type": "command", j.commandKey(): r.Line(e, cmp.Or(j.Block, Block)), j.timeoutKey(): seconds * max(j.PerSecond, 1)}
		if j.Name != "" {
			entry["name"] = j.Name
		}
		return wire.Encode(entry)
	})
	if err != nil || j.Own != "" && doc.Root.Equals(wire.Raw(j.Own)) {
		return nil, err
	}
	return doc.Bytes(), nil
}

// Read implements [Format].
func (j JSON) Read(data []byte) (v View) {
	doc, err := jsondoc.Read(data, j.Comments)
	if err != nil {
		return View{Void: fmt.Errorf("line %w", err)}
	}
	for _, e := range j.Entries(doc.Root, Ours) {
		v.Hooks = append(v.Hooks, j.hookOf(e))
	}
	if own, err := jsondoc.Read([]byte(j.Own), false); err == nil && len(v.Hooks) > 0 {
		for _, field := range own.Root.Children {
			if !doc.Root.Member(field.Name).Equals(field.Raw) {
				v.Void = fmt.Errorf("its %q is not %s", field.Name, field.Raw)
			}
		}
	}
	for _, e := range j.Events {
		i := slices.IndexFunc(v.Hooks, func(h Hook) bool { return h.Event == e.Name && !h.Observer })
		if i < 0 {
			v.Missing = append(v.Missing, e)
		} else if e.Gate {
			v.Gates = append(v.Gates, v.Hooks[i])
		}
	}
	return v
}

func (j JSON) hookOf(e Entry) Hook {
	h := HookOf(e.Event.Name, j.Command(e.Hook))
	h.Flaw(!e.MatchesAll(), `its matcher is not "*"`)
	h.Flaw(e.Hook.Member("type").Text() != "command", `its type is not "command"`)
	h.Flaw(j.Name != "" && e.Hook.Member("name").Text() != j.Name, fmt.Sprintf("its name is not %q", j.Name))
	for _, field := range e.Hook.Children {
		switch field.Name {
		case "type", "name", "matcher", "description", "comment", "statusMessage", j.commandKey():
		case j.timeoutKey():
			h.Flaw(field.Number() < float64(leastSeconds*max(j.PerSecond, 1)), "its timeout is shorter than the hook's own deadline of 5 s")
		default:
			h.Flaw(true, fmt.Sprintf("it sets %q", field.Name))
		}
	}
	gate := slices.ContainsFunc(j.Events, func(event Event) bool { return event.Gate && event.Name == h.Event })
	h.Flaw(gate && !h.Observer && !strings.HasSuffix(h.Command, " || "+cmp.Or(j.Block, Block)), "its command does not block the tool when the hook crashes")
	return h
}
