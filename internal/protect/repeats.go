package protect

import (
	"strconv"

	"github.com/vaduno/vaduno-hook/internal/shell"
)

// manyCommands is the length from which a line is likely to repeat itself.
const manyCommands = 1000

// repeats remembers the plain commands of a long line, so that each is judged once.
type repeats struct {
	seen map[string]bool
	key  []byte
}

// has reports whether the same command came before in the same folder, and notes this one.
func (r *repeats) has(inv *shell.Invocation) bool {
	if !inv.OnlyMentions() || inv.Program == "curl" || len(inv.Redirects)+len(inv.Env)+len(inv.Wrappers) > 0 || inv.Stdin != nil {
		return false
	}
	r.key = r.key[:0]
	for _, words := range [][]shell.Word{{inv.Dir, inv.Path}, inv.Args} {
		for _, w := range words {
			r.key = strconv.AppendInt(r.key, int64(len(w.Guess())), 10)
			r.key = append(strconv.AppendBool(r.key, w.Known()), w.Guess()...)
		}
	}
	if r.seen[string(r.key)] {
		return true
	}
	if r.seen == nil {
		r.seen = map[string]bool{}
	}
	r.seen[string(r.key)] = true
	return false
}
