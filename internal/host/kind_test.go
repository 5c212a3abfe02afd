package host

import (
	"testing"

	"github.com/vaduno/vaduno-hook/internal/resolve"
)

func TestClassify(t *testing.T) {
	for _, c := range []struct {
		tool, input    string
		fallback, want resolve.Kind
		line           string
	}{
		{"shell", `{"command":["echo","it's"],"args":["a b"]}`, resolve.KindCustom, resolve.KindShell,
			`'echo' 'it'\''s' 'a b'`},
		{"bash", `{"description":"x","command":"ls"}`, resolve.KindCustom, resolve.KindShell, "ls"},
		{"run_payroll", `{"month":"May"}`, resolve.KindCustom, resolve.KindCustom, ""},
		{"run_job", `{"command":{"id":1}}`, resolve.KindCustom, resolve.KindCustom, ""},
		{"KillShell", `{"shell_id":"a"}`, resolve.KindOther, resolve.KindOther, ""},
		{"TodoWrite", `{}`, resolve.KindOther, resolve.KindOther, ""},
	} {
		call := resolve.Call{Tool: c.tool, Input: []byte(c.input)}
		err := Classify(&call, "", c.fallback)
		if err != nil || call.Kind != c.want || call.Line != c.line {
			t.Errorf("%s %s: %s %q, %v", c.tool, c.input, call.Kind, call.Line, err)
		}
	}
}
