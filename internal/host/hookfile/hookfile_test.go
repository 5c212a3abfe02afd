package hookfile

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/host"
)

var (
	testEvents = []Event{{Name: "Before", Gate: true, Observed: true}, {Name: "After", Observed: true}, {Name: "Start"}}
	enforcing  = Registration{
		Registration: host.Registration{Binary: "/opt/it's renamed", Home: "/h", Agent: "a b"}, Host: "other",
		Via: "other-user",
	}
)

func edit(t *testing.T, j JSON, data []byte, r *Registration) []byte {
	t.Helper()
	edited, err := j.Edit("file", data, r)
	if err != nil {
		t.Fatal(err)
	}
	return edited
}

func TestEachShapeIsWrittenReadAndTakenOut(t *testing.T) {
	observing := enforcing
	observing.Observe = true
	for original, j := range map[string]JSON{
		"// mine\n{\n  \"a\": 1 // kept\n}\n": {Events: testEvents, Comments: true, Name: "ours", PerSecond: 1000},
		"": {
			Events: testEvents, Flat: true, CommandKey: "sh", TimeoutKey: "wait", Own: `{"version":1}`,
		},
		`{"version":1,"hooks":{"Before":[{"sh":"audit"}]}}`: {
			Events: testEvents, Flat: true, CommandKey: "sh", Own: `{"version":1}`,
		},
	} {
		first := edit(t, j, []byte(original), &enforcing)
		v := j.Read(first)
		if v.Unusable != nil || len(v.Hooks) != 3 || len(v.Gates) != 1 || v.Missing != nil ||
			Weakening(nil, v.Hooks) != "" {
			t.Fatalf("%+v in:\n%s", v, first)
		}
		h := v.Gates[0]
		if h.Binary != enforcing.Binary || h.Host != "other" || h.Home != "/h" || h.Via != "other-user" {
			t.Errorf("read back as %+v", h)
		}
		again := edit(t, j, first, &enforcing)
		if !bytes.Equal(again, first) {
			t.Errorf("a second run changed it:\n%s", again)
		}
		observed := edit(t, j, first, &observing)
		seen := j.Read(observed)
		if len(seen.Hooks) != 2 || seen.Gates != nil {
			t.Errorf("the observer is not alone in:\n%s", observed)
		}
		last := edit(t, j, observed, nil)
		if string(last) != original || original == "" && last != nil {
			t.Errorf("got %q, want %q", last, original)
		}
	}
}

func TestAMissingProgramBlocksWithAReason(t *testing.T) {
	var stderr bytes.Buffer
	cmd := exec.Command("sh", "-c", enforcing.Line(testEvents[0], Block))
	cmd.Stderr = &stderr
	out, _ := cmd.Output()
	if cmd.ProcessState.ExitCode() != 2 || len(out) > 0 || !strings.Contains(stderr.String(), CrashReason) {
		t.Errorf("exit %d, %q, %q", cmd.ProcessState.ExitCode(), out, stderr.String())
	}
}

func TestWeakenedEntriesAreNoticed(t *testing.T) {
	j := JSON{Events: testEvents, Name: "ours", PerSecond: 1000}
	ours := string(edit(t, j, nil, &enforcing))
	for _, c := range [][3]string{
		{`600000`, `60000`, ""},
		{`600000`, `600`, "timeout"},
		{`"matcher": "*"`, `"matcher": "read"`, "matcher"},
		{`"name": "ours"`, `"name": "off"`, "name"},
		{`"name": "ours"`, `"name": "ours", "env": {}`, `"env"`},
		{`exit 2`, `exit 0`, "changes"},
		{`"After"`, `"Later"`, "removes"},
	} {
		why := Weakening(j.Read([]byte(ours)).Hooks, j.Read([]byte(strings.Replace(ours, c[0], c[1], 1))).Hooks)
		if !strings.Contains(why, c[2]) || (why == "") != (c[2] == "") {
			t.Errorf("%s: %q", c[1], why)
		}
	}
}
