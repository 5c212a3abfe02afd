package opencode

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/testkit"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// awkward would end a string, or run code, in JavaScript or in a shell.
const awkward = "a '\"`${b}$(c)\\ \u2028\nconst command = []"

func written(t *testing.T, r host.Registration) []byte {
	data, err := plugin{}.Edit(fileName, nil, &hookfile.Registration{Registration: r, Host: "opencode", Via: "v"})
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// drive runs steps against the plugin in Node, with a shell script in the place of the program.
func drive(t *testing.T, observe bool, script, steps string) string {
	t.Helper()
	_, err := exec.LookPath("node")
	if err != nil || runtime.GOOS == "windows" {
		testkit.Skip(t, "this needs node and sh")
	}
	dir := t.TempDir()
	binary := filepath.Join(dir, awkward)
	// The plugin's patience is cut short only for the script that never answers.
	source := written(t, host.Registration{Binary: binary, Home: awkward, Observe: observe})
	if strings.Contains(script, "sleep") {
		source = bytes.Replace(source, []byte("10_000"), []byte("50"), 1)
	}
	if script != "" {
		if err := os.WriteFile(binary, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "plugin.mjs"), source, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("node", "--input-type=module", "-e", `
		const { VadunoHook } = await import("./plugin.mjs")
		const hooks = await VadunoHook({ directory: "/p", client: { tui: { showToast: async ({ body }) => console.log("toast", body.message) } } })
		const call = (callID, sessionID = "s") => ({ tool: "a_b", sessionID, callID })
		const before = (input, args = {}) => hooks["tool.execute.before"](input, { args }).then(() => console.log("ran"), (e) => console.log("blocked", e.message))
		`+steps)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LIST=old"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	sent, _ := os.ReadFile(filepath.Join(dir, "sent"))
	return strings.TrimSpace(string(out) + string(sent))
}

func TestThePluginBlocksUnlessTheProgramSaysPass(t *testing.T) {
	const pass, broken = `echo '{"decision":"pass"}'`, "blocked vaduno: INTERNAL_ERROR"
	for script, want := range map[string]string{
		`[ "$5" = ` + text.Quote(awkward) + " ] && " + pass: "ran",
		`echo '{"decision":"deny","reason":"no"}'`:          "blocked no",
		"": broken, "true": broken, "echo garbage": broken, "echo null": broken, "echo {}": broken,
		pass + "; exit 1": broken,
		"kill -9 $$":      broken, pass + "; exec sleep 600": broken,
	} {
		got := drive(t, false, script, `await before(call("1"), { text: "a".repeat(1e6) })`)
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", script, got)
		}
	}
	got := drive(t, true, "", `await before(call("1"))`)
	if got != "ran" {
		t.Errorf("an observer that is missing: %s", got)
	}
}

func TestThePluginReportsOnlyFailuresOfCallsThatItLetThrough(t *testing.T) {
	got := drive(t, false,
		`e=$(cat); echo "$e" >>sent; case $e in *'"callID":"denied"'*) ;; *) echo '{"decision":"pass"}'; esac`, `
		await hooks.event({ event: { type: "session.created", properties: { info: { id: "sub", parentID: "s" } } } })
		for (const id of ["denied", "declined"]) {
			await hooks["tool.execute.before"](call(id, "sub"), { args: {} }).catch(() => {})
			const failed = { type: "message.part.updated", properties: { part: { ...call(id, "sub"), state: { status: "error", input: {} } } } }
			await hooks.event({ event: failed })
			await hooks.event({ event: failed })
		}`)
	var events []string
	for line := range strings.Lines(got) {
		e, err := Host().Decode([]byte(line))
		events = append(events, fmt.Sprintf("%s %s %s %v", e.Ref, e.Session, e.ID, err))
	}
	const want = "session.start s  <nil>, tool.execute.before s sub/denied <nil>, " +
		"tool.execute.before s sub/declined <nil>, tool.execute.error s sub/declined <nil>"
	sent := strings.Join(events, ", ")
	if sent != want {
		t.Errorf("got %s", sent)
	}
}

func TestThePluginSetsTheVariablesOfTheSessionsFolder(t *testing.T) {
	e, _ := Host().Decode([]byte(`{"event":"session.start"}`))
	folder := meterctl.Folder(t.TempDir())
	err := folder.Publish([]meterctl.Variable{{Name: "A", Value: "$(a)"}, {Name: "LIST", Value: "new", Separator: ":"}})
	if err != nil {
		t.Fatal(err)
	}
	_ = e.SessionShell.Export(host.Source{OnlyWhile: "plugin.mjs", Folder: folder})
	var reply strings.Builder
	Host().Encode(e, host.Answer{Context: "budget", Message: "low"}, &reply, nil)
	got := drive(t, false, "printf %s "+text.Quote(reply.String()), `
		const out = { env: {}, system: ["prompt"] }
		await hooks["experimental.chat.system.transform"]({ sessionID: "s" }, out)
		await hooks["shell.env"]({ sessionID: "s" }, out)
		console.log(JSON.stringify(out))`)
	want := "toast low\n" + `{"env":{"A":"$(a)","LIST":"new:old"},"system":["prompt\n\nbudget"]}`
	if got != want {
		t.Errorf("got %s", got)
	}
}

func TestAnyEditOfThePluginIsAFlaw(t *testing.T) {
	good := string(written(t, host.Registration{Binary: "/" + awkward, Home: "/" + awkward}))
	for _, content := range []string{good, "\ufeff" + strings.ReplaceAll(good, "\n", "\r\n")} {
		v := (plugin{}).Read([]byte(content))
		if len(v.Gates) != 1 || v.Gates[0].Flaws != nil || v.Gates[0].Home != filepath.ToSlash("/"+awkward) {
			t.Errorf("as written: %+v", v)
		}
	}
	old, edited := plugin{}.Read([]byte(good+"// old")), plugin{}.Read([]byte(strings.Replace(good, "throw", "", 1)))
	if hookfile.Weakening(old.Hooks, edited.Hooks) == "" {
		t.Error("a plugin from another version may be edited")
	}
	_, err := (plugin{}).Edit("opencode.json", []byte(`{"theme":"dark"}`), nil)
	if err == nil {
		t.Error("another file would be replaced")
	}
}
