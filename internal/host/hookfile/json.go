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
	// GateSeconds, if set, is the timeout of a gate, in place of the usual ten minutes.
	GateSeconds int
	// Name, if set, is each entry's "name".
	Name string
	// Block ends the command line of a gate, if not [Block].
	Block string
	// OnFailure says that the host blocks the tool when a gate with "onFailure": "block" fails or times out.
	OnFailure bool
	// Direct writes the command as a program and its "args", which the host runs without a shell. It needs OnFailure.
	Direct bool
	// Own is set for a file that only we write, and is the content of such a file without any hook. A file that is left
	// with just this content is removed.
	Own string
	// Harmless, if set, reports whether one of our entries works as well with a field that we do not write.
	// Otherwise only the fields that describe an entry are harmless.
	Harmless func(field *jsondoc.Node) bool
	// Check, if set, gives a value for which the host refuses the whole file, and what is wrong with it.
	Check func(root *jsondoc.Node) (*jsondoc.Node, string)
	// IsOurs, if set, recognizes our commands in place of [Ours] when a file is read.
	IsOurs func(command string) bool
}

// Most hosts run the tool when a hook times out. So a gate's timeout is long, and a hook that is stuck holds the tool
// up. The hook's own deadline is 5 s.
const (
	gateSeconds, otherSeconds = 600, 30
	leastSeconds              = 5
)

func (j JSON) commandKey() string { return cmp.Or(j.CommandKey, "command") }
func (j JSON) timeoutKey() string { return cmp.Or(j.TimeoutKey, "timeout") }

// command gives an entry's command line. For an entry with "args", it is the shell line that would do the same.
func (j JSON) command(hook *jsondoc.Node) string {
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

// Entry is one hook in a file. In a flat file, Group is the Hook itself.
type Entry struct{ Event, Group, Hook *jsondoc.Node }

// matchesAll reports whether the entry runs for every tool.
func (e Entry) matchesAll() bool {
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
				if wanted(j.command(hook)) && events.Member(event.Name) == event {
					found = append(found, Entry{event, group, hook})
				}
			}
		}
	}
	return found
}

// open parses a file that is to be edited, and refuses one that has no place for our entries.
func (j JSON) open(path string, data []byte) (*jsondoc.Doc, error) {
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
	return nil, fault.Hint(fmt.Errorf("%s:%w", path, err),
		"nothing was changed; fix the file (UTF-8 JSON, without %s) and run this again", without)
}

func (j JSON) checkShape(doc *jsondoc.Doc) error {
	hooks := doc.Root.Member("hooks")
	if hooks != nil && !hooks.Is("{") {
		return doc.ErrorAt(hooks, errors.New(`"hooks" must be an object`))
	}
	for _, e := range j.Events {
		groups := hooks.Member(e.Name)
		if groups != nil && !groups.Is("[") {
			return doc.ErrorAt(groups, fmt.Errorf("%q must be a list", e.Name))
		}
	}
	return nil
}

// set leaves a file with one entry of ours for each event of a registration, and with none if r is nil.
// An entry that was there is replaced where it stands.
func (j JSON) set(path string, doc *jsondoc.Doc, r *Registration) error {
	events := slices.DeleteFunc(slices.Clone(j.Events), func(e Event) bool {
		return r == nil || r.Observe && !e.Observed || e.Optional && !r.WithOptional
	})
	err := j.keepOnly(doc, events)
	for _, e := range events {
		if err == nil {
			err = j.put(doc, e.Name, j.entry(*r, e))
		}
	}
	if err != nil {
		return fault.Hint(fmt.Errorf("the edit would break %s:%w", path, err),
			"nothing was changed; register the hook by hand")
	}
	return nil
}

// entry gives the JSON that has the host run the hook for an event.
func (j JSON) entry(r Registration, e Event) wire.Raw {
	entry := []byte(`{"type":"command"`)
	add := func(name string, value any) {
		encoded, _ := wire.Encode(value) // It is text, a list of texts or a number.
		entry = fmt.Appendf(entry, ",%q:%s", name, encoded)
	}
	if j.Name != "" {
		add("name", j.Name)
	}
	if j.Direct {
		add(j.commandKey(), r.Args()[0])
		add("args", r.Args()[1:])
	} else {
		add(j.commandKey(), r.Line(e, cmp.Or(j.Block, Block)))
	}
	seconds, blocks := otherSeconds, e.Gate && !r.Observe
	if blocks {
		seconds = cmp.Or(j.GateSeconds, gateSeconds)
	}
	add(j.timeoutKey(), seconds*max(j.PerSecond, 1))
	if blocks && j.OnFailure {
		add("onFailure", "block")
	}
	return append(entry, '}')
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
		list := e.Group.Member("hooks")
		if !j.Flat && len(list.Children) > 1 {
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
	doc, err := j.open(path, data)
	if err != nil {
		return nil, err
	}
	err = j.set(path, doc, r)
	if err != nil || j.Own != "" && doc.Root.Equals(wire.Raw(j.Own)) {
		return nil, err
	}
	return doc.Bytes(), nil
}

// Read implements [Format].
func (j JSON) Read(data []byte) (v View) {
	doc, err := jsondoc.Read(data, j.Comments)
	if err != nil {
		return View{Unusable: fmt.Errorf("line %w", err)}
	}
	v.Root = doc.Root
	isOurs := Ours
	if j.IsOurs != nil {
		isOurs = j.IsOurs
	}
	for _, e := range j.Entries(doc.Root, isOurs) {
		v.Hooks = append(v.Hooks, j.hookOf(e))
	}
	if j.Check != nil {
		value, problem := j.Check(doc.Root)
		if value != nil {
			v.Unusable = fmt.Errorf("line %w", doc.ErrorAt(value, errors.New(problem)))
		}
	}
	if j.Own != "" && len(v.Hooks) > 0 {
		own, _ := jsondoc.Read([]byte(j.Own), false) // It is our own JSON.
		for _, field := range own.Root.Children {
			if !doc.Root.Member(field.Name).Equals(field.Raw) {
				v.Unusable = fmt.Errorf("its %q is not %s", field.Name, field.Raw)
			}
		}
	}
	for _, e := range j.Events {
		switch hooks := v.Enforcing(e.Name); {
		case e.Optional:
		case len(hooks) == 0:
			v.Missing = append(v.Missing, e)
		case e.Gate:
			v.Gates = append(v.Gates, hooks...)
		}
	}
	return v
}

func (j JSON) hookOf(e Entry) Hook {
	h := HookOf(e.Event.Name, j.command(e.Hook))
	direct := j.Direct && e.Hook.Member("args").Is("[")
	h.Flaw(!e.matchesAll(), `its matcher is not "*"`)
	h.Flaw(e.Hook.Member("type").Text() != "command", `its type is not "command"`)
	h.Flaw(j.Name != "" && e.Hook.Member("name").Text() != j.Name, fmt.Sprintf("its name is not %q", j.Name))
	for _, field := range e.Hook.Children {
		var known bool
		switch field.Name {
		case "type", "statusMessage", j.commandKey():
			known = true
		case "args":
			known = direct
		case "onFailure":
			known = j.OnFailure
		case j.timeoutKey():
			known = true
			h.Flaw(field.Number() < float64(leastSeconds*max(j.PerSecond, 1)),
				"its timeout is shorter than the hook's own deadline of 5 s")
		default:
			known = j.harmless(field)
		}
		h.Flaw(!known, fmt.Sprintf("it sets %q", field.Name))
	}
	isGate := slices.ContainsFunc(j.Events, func(event Event) bool { return event.Gate && event.Name == h.Event })
	if isGate && !h.Observer {
		blocks := strings.HasSuffix(withoutSpaces(h.Command), withoutSpaces("||"+cmp.Or(j.Block, Block)))
		h.Flaw(!direct && !blocks, "its command does not block the tool with exit 2 when the hook crashes")
		h.Flaw(j.OnFailure && e.Hook.Member("onFailure").Text() != "block", `it lacks "onFailure": "block"`)
	}
	return h
}

func (j JSON) harmless(field *jsondoc.Node) bool {
	if j.Harmless != nil {
		return j.Harmless(field)
	}
	return text.Among(field.Name, "name matcher description comment")
}

func withoutSpaces(s string) string { return strings.Join(strings.Fields(s), "") }
