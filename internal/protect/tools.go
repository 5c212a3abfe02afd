package protect

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// The names that tools give to their arguments.
const (
	fileFields = "file_path path filePath filepath file filename file_name notebook_path target_file " +
		"absolute_path relative_path pathInProject target dest destination"
	contentFields = "content contents file_text text"
	oldFields     = "old_string old_str oldString old_text oldText"
	newFields     = "new_string new_str newString new_text newText"
)

// input is a tool's arguments as valid JSON. It is decoded only as far as needed.
type input struct {
	raw    []byte
	fields map[string]wire.Raw
}

func (in *input) field(name string) wire.Raw {
	if in.fields == nil {
		in.fields = map[string]wire.Raw{}
		_ = wire.Members(in.raw, func(name string, value wire.Raw) { in.fields[name] = value })
	}
	return in.fields[name]
}

// texts gives the strings, and lists of them, under any of the names.
func (in *input) texts(names string) (all []string) {
	for name := range strings.SplitSeq(names, " ") {
		all = append(all, textsOf(in.field(name))...)
	}
	return all
}

func textsOf(value wire.Raw) (list []string) {
	switch value.Kind() {
	case '"':
		return []string{wire.Text(value)}
	case '[':
		_ = wire.Decode(value, &list)
	}
	return list
}

// paths is like texts, but first searches only both ends of a large input, where the path usually stands.
// That is safe because a quote inside a JSON string is escaped, so a name in plain quotes is a member's.
func (in *input) paths(names string) (found []string) {
	const edge = 8 << 10
	if len(in.raw) <= 4*edge {
		return in.texts(names)
	}
	for _, start := range []int{0, len(in.raw) - edge} {
		at := start
		for part := range bytes.SplitAfterSeq(in.raw[start:start+edge], []byte(`":`)) {
			at += len(part)
			part, isMember := bytes.CutSuffix(part, []byte(`":`))
			quote := bytes.LastIndexByte(part, '"')
			if !isMember || quote < 1 || part[quote-1] == '\\' || !text.Among(string(part[quote+1:]), names) {
				continue
			}
			value, err := jsontext.NewDecoder(bytes.NewBuffer(in.raw[at:min(at+edge, len(in.raw))]),
				jsontext.AllowInvalidUTF8(true)).ReadValue()
			if err != nil {
				return in.texts(names)
			}
			found = append(found, textsOf(value)...)
		}
	}
	if found == nil {
		return in.texts(names)
	}
	return found
}

func (c *check) named(path string) target {
	return target{path: c.absolute(cmp.Or(c.cwd, "."), strings.TrimPrefix(path, "file://"))}
}

// touchNamed judges the paths in a tool's input. A tool may remove ".." before it follows links, so both ways count.
func (c *check) touchNamed(paths []string, how change) string {
	return first(paths, func(path string) string {
		t := c.named(path)
		why := c.touch(t, how)
		if why == "" && strings.Contains(t.path, "..") {
			why = c.touch(target{path: filepath.Clean(t.path)}, how)
		}
		return why
	})
}

// write tells from the input's shape whether a tool gives a file's whole content, or edits it.
// If the input has both shapes or neither, the result is not known.
func (in *input) write(tool string) change {
	return change{content: func(_ string, before []byte) ([]byte, bool) {
		content := in.texts(contentFields)
		switch edits := in.field("edits") != nil || len(in.texts(oldFields)) > 0; {
		case slices.Contains(text.Words(tool), "append"), slices.Contains(in.texts("mode command"), "append"),
			in.field("append").Kind() == 't':
		case edits && len(content) == 0:
			return in.edited(before)
		case !edits && len(content) == 1:
			return []byte(content[0]), true
		}
		return nil, false
	}}
}

// edited applies one replacement, or a list of them. If the old text is not found exactly, the result is not known,
// because a tool may accept a close match.
func (in *input) edited(before []byte) ([]byte, bool) {
	var edits []wire.Raw
	list := in.field("edits")
	if list == nil {
		edits = append(edits, in.raw)
	} else if wire.Decode(list, &edits) != nil {
		return nil, false
	}
	unix := func(s ...string) string { return strings.ReplaceAll(strings.Join(s, ""), "\r\n", "\n") }
	text := unix(string(before))
	for _, raw := range edits {
		e := &input{raw: raw}
		old, with, count := unix(e.texts(oldFields)...), unix(e.texts(newFields)...), 1
		if e.field("replace_all").Kind() == 't' || e.field("replaceAll").Kind() == 't' ||
			e.field("allow_multiple").Kind() == 't' {
			count = strings.Count(text, old)
		}
		if !strings.Contains(text, old) || old == "" && (text != "" || with == "") ||
			len(text)+count*len(with) > maxSettings {
			return nil, false
		}
		text = strings.Replace(text, old, with, count)
	}
	return []byte(text), true
}

// byVerbs judges an MCP tool or a user's own tool by the verbs in its name. The server's name is not looked at.
func (c *check) byVerbs(tool string, in *input) string {
	tool = tool[strings.LastIndex(tool, "__")+1:]
	words := text.Words(tool)
	says := func(verbs string) bool {
		return slices.ContainsFunc(words, func(w string) bool {
			return text.Among(strings.TrimRight(w, "0123456789"), verbs)
		})
	}
	const files = fileFields + " paths files directory dir"
	const sources, destinations = "source src from source_path old_path oldPath", "destination dest dst to target " +
		"destination_path new_path newPath"
	each := func(paths []string, how change) string {
		why := c.touchNamed(paths, how)
		// A path in a repository on a server is not a file on this machine.
		if why != "" && (in.field("repo") != nil || in.field("project_id") != nil) {
			return ""
		}
		return why
	}
	switch {
	case says("exec execute run shell bash command terminal process"):
		dirs := in.texts("cwd workdir")
		if len(dirs) == 1 {
			c.cwd = c.named(dirs[0]).path
		}
		return first(in.texts("command cmd"), c.line)
	case says("move rename copy link symlink"):
		from := in.texts(sources + " " + files)
		why := each(from, removal())
		if why != "" && !says("copy") {
			return why
		}
		return first(in.texts(destinations), func(to string) string {
			return first(from, func(from string) string { return c.copy(c.named(from), c.named(to)) })
		})
	case says("delete remove unlink rm rmdir trash"):
		return each(in.paths(files), removal())
	case says("chmod chown"):
		return each(in.paths(files), change{whole: true})
	case says("edit replace write create save put"):
		return each(in.paths(files), in.write(tool))
	case says("append insert patch update modify truncate mkdir touch download"):
		return each(in.paths(files+" "+destinations), change{})
	}
	return ""
}
