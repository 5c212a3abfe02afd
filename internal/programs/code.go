package programs

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file searches code that cannot be parsed.

// ClientsIn gives the names of the HTTP clients that code may run.
func ClientsIn(code string) (names []string) {
	code = strings.ToLower(code)
	for name := range strings.FieldsSeq(clients) {
		// HTTPie's names are also parts of addresses and of other names, so they count only as whole words.
		if strings.Contains(code, name) && (row(name).Language != HTTPie || hasWord(code, name)) {
			names = append(names, name)
		}
	}
	return names
}

// hasWord reports whether code has a name as a whole word of a command, perhaps with a folder or with ".exe".
func hasWord(code, name string) bool {
	for {
		before, after, found := strings.Cut(code, name)
		if !found {
			return false
		}
		last, _ := utf8.DecodeLastRuneInString(before)
		escaped := strings.HasSuffix(before, `\n`) || strings.HasSuffix(before, `\t`)
		starts := escaped || !unicode.IsLetter(last) && !unicode.IsDigit(last) && !strings.ContainsRune("_-.:", last)
		rest := strings.TrimPrefix(after, ".exe")
		if starts && (rest == "" || strings.ContainsAny(rest[:1], " \t\r\n\\\"'`,;)]}")) {
			return true
		}
		code = code[len(before)+len(name)-1:] // The name's last letter stays, as the left side of the next one.
	}
}

// MayStart reports whether code has any of its language's usual means of starting a program.
func MayStart(language, code string) bool {
	var means string
	switch language {
	case "python":
		means = "subprocess .system system( popen spawn exec( execv execl eval( pexpect plumbum __import__ runpy"
	case "javascript":
		means = "child_process exec( execsync execfile execa spawn eval( deno.run deno.command $` shelljs"
	case "ruby", "perl", "php":
		means = "system exec spawn popen open3 proc_open passthru eval ` %x qx -| |- |\" |' \"| '|"
	case "awk":
		return strings.Contains(code, "system") || strings.Contains(code, "getline") ||
			strings.Contains(code[max(strings.Index(code, "print"), 0):], "|")
	default:
		return true
	}
	lower := strings.ToLower(code)
	return slices.ContainsFunc(strings.Fields(means), func(sign string) bool { return strings.Contains(lower, sign) })
}
