package resolve

import (
	"os"
	"strconv"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/rules/exact"
	"github.com/vaduno/vaduno-hook/internal/shell"
)

// remember caches the variables of env, so that each is built once.
func remember(env exact.Env) exact.Env {
	values := map[string]any{}
	return func(name string) any {
		_, ok := values[name]
		if !ok {
			values[name] = env(name)
		}
		return values[name]
	}
}

func (res *resolution) commandVariables(r *compiled, l *line, inv *shell.Invocation, m shell.Match) exact.Env {
	return remember(func(name string) any {
		switch name {
		case "flags":
			flags := map[string]any{}
			for flag, v := range m.Flags {
				flags[flag] = optionValue(v)
				if v.State == shell.Absent && r.Switches[flag] != nil {
					flags[flag] = false
				}
			}
			delete(flags, fieldsFlag)
			return exact.Object{Fields: flags}
		case "line":
			return l.text
		case "args":
			return arguments(m)
		case "fields":
			given := m.Flags[fieldsFlag]
			return nest(pairs(given.Words, "=", given.Open, m.Doubt != ""))
		case "written":
			words := make([]string, len(inv.Args))
			for i, w := range inv.Args {
				words[i] = strings.ReplaceAll(w.Guess(), shell.Hole, "$")
			}
			if inv.Code != nil {
				words = append(words, inv.Code.Text)
			}
			return strings.Join(words, " ")
		case "program":
			if inv.Program == "" && (inv.Code != nil || inv.Path.Text != "") {
				return exact.Unknown{}
			}
			return inv.Program
		case "wrappers":
			return exact.List(inv.Wrappers)
		case "writes":
			files := []any{}
			for _, redirect := range inv.Redirects {
				if redirect.Writes {
					files = append(files, wordValue(redirect.Target))
				}
			}
			return files
		}
		return res.invocationVariable(inv, name)
	})
}

func (res *resolution) requestVariables(inv *shell.Invocation, req request.Request) exact.Env {
	return remember(func(name string) any {
		switch name {
		case "body":
			return nest(formValue(req.Body))
		case "query":
			return nest(formValue(req.Query))
		case "headers":
			return pairs(req.Headers, ":", false, req.Doubt != "")
		case "url":
			return wordValue(req.URL)
		case "method":
			return wordValue(shell.Word{Text: req.Method})
		case "host":
			return wordValue(shell.Word{Text: req.Host})
		case "path":
			return wordValue(shell.Word{Text: req.Path})
		case "user":
			if req.User.Text == "" && req.Doubt == "" {
				return nil
			}
			return wordValue(req.User)
		}
		return res.invocationVariable(inv, name)
	})
}

func (res *resolution) invocationVariable(inv *shell.Invocation, name string) any {
	if name == "inherited" {
		own := exact.Object{Fields: map[string]any{}}
		for _, variable := range os.Environ() {
			name, value, _ := strings.Cut(variable, "=")
			own.Fields[name] = value
		}
		return own
	}
	if name != "env" {
		return res.variable(name)
	}
	// The line's shell may have more in its environment than we have, so a name that it does not set is unknown.
	env := exact.Object{Fields: map[string]any{}, Open: true}
	for _, assignment := range inv.Env {
		env.Fields[assignment.Name] = wordValue(assignment.Value)
	}
	return env
}

func wordValue(w shell.Word) any {
	if !w.Known() {
		return exact.Unknown{}
	}
	return exact.Word(w.Text)
}

func optionValue(v shell.Value) any {
	switch v.State {
	case shell.Absent:
		return nil
	case shell.Known:
		return exact.Word(v.Text)
	}
	return exact.Unknown{Written: v.Written}
}

func arguments(m shell.Match) any {
	args := []any{}
	for _, w := range m.Args {
		switch {
		case w.Splits || w.Glob:
			return exact.Prefix(args)
		case m.Doubt != "":
			args = append(args, exact.Unknown{Written: []string{w.Text}})
		default:
			args = append(args, wordValue(w))
		}
	}
	if m.Doubt != "" {
		return exact.Prefix(args)
	}
	return args
}

func formValue(form request.Fields) exact.Object {
	object := exact.Object{Fields: map[string]any{}, Open: form.Open}
	for name := range form.Values {
		object.Fields[name] = optionValue(form.Get(name))
	}
	return object
}

// pairs reads "name=value" options or "Name: value" headers, whose names it gives in lower case.
// A word whose name is computed may give any name again, so it makes every value unknown.
func pairs(words []shell.Word, separator string, open, doubtful bool) exact.Object {
	object := exact.Object{Fields: map[string]any{}, Open: open || doubtful}
	for _, w := range words {
		name, value, _ := strings.Cut(w.Text, separator)
		if strings.Contains(name, shell.Hole) || w.Splits || strings.HasPrefix(name, "@") {
			object.Open = true
		}
		if separator == ":" {
			name, value = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value)
		}
		object.Fields[name] = exact.Agree(object.Fields[name], wordValue(shell.Word{Text: value}))
	}
	if object.Open {
		for name, v := range object.Fields {
			object.Fields[name] = exact.Agree(v, exact.Unknown{})
		}
	}
	return object
}

// nest makes a form's "items[0][price]" readable as items[0].price too.
func nest(form exact.Object) exact.Object {
	const maxDepth = 8
	groups := map[string]exact.Object{}
	for name, v := range form.Fields {
		outer, rest, found := strings.Cut(name, "[")
		inner, tail, closed := strings.Cut(rest, "]")
		if !found || !closed || strings.Count(tail, "[") > maxDepth {
			continue
		}
		if groups[outer].Fields == nil {
			groups[outer] = exact.Object{Fields: map[string]any{}, Open: form.Open}
		}
		groups[outer].Fields[inner+tail] = v
	}
	for name, group := range groups {
		form.Fields[name] = exact.Agree(form.Fields[name], asList(nest(group)))
	}
	return form
}

// asList turns an object whose names count from 0 into a list.
func asList(object exact.Object) any {
	var list []any
	named := 0
	for name := range object.Fields {
		if name == "" {
			return exact.Unknown{} // "items[]" repeats, and its order is lost.
		}
		if !strings.Contains(name, "[") {
			named++
		}
	}
	for i := range named {
		item, ok := object.Fields[strconv.Itoa(i)]
		if !ok {
			return object
		}
		list = append(list, item)
	}
	if object.Open {
		return exact.Prefix(list)
	}
	return list
}
