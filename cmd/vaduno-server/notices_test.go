//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
)

// webhook receives notices on loopback.
type webhook struct {
	mu       sync.Mutex
	unread   []string
	failures int
}

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failures > 0 {
		h.failures--
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	h.unread = append(h.unread, string(body))
}

// take removes the first unread notice that matches, and gives it.
func (h *webhook) take(pattern string) (notice string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.unread, regexp.MustCompile(pattern).MatchString); i >= 0 {
		notice = h.unread[i]
		h.unread = slices.Delete(h.unread, i, i+1)
	}
	return notice
}

// await prints what read gives, as soon as it gives anything.
func await(ts *testscript.TestScript, read func() string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if got := read(); got != "" {
			fmt.Fprintln(ts.Stdout(), got)
			return
		}
	}
	ts.Fatalf("it never came")
}

func hookOf(ts *testscript.TestScript) *webhook { return ts.Value("webhook").(*webhook) }

var noticeCommands = map[string]func(*testscript.TestScript, bool, []string){
	// receive PATTERN waits for such a notice and prints it. With "!", no unread notice may match.
	"receive": func(ts *testscript.TestScript, none bool, args []string) {
		if !none {
			await(ts, func() string { return hookOf(ts).take(args[0]) })
		} else if notice := hookOf(ts).take(args[0]); notice != "" {
			ts.Fatalf("the webhook has received %s", notice)
		}
	},
	// fail makes the webhook refuse one more request.
	"fail": func(ts *testscript.TestScript, _ bool, _ []string) {
		h := hookOf(ts)
		h.mu.Lock()
		defer h.mu.Unlock()
		h.failures++
	},
	// await FILE PATTERN waits for a match in a file and prints it.
	"await": func(ts *testscript.TestScript, _ bool, args []string) {
		await(ts, func() string { data, _ := os.ReadFile(ts.MkAbs(args[0])); return find(string(data), args[1]) })
	},
	// capture NAME PATTERN sets a variable to the first match in the last standard output.
	"capture": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Setenv(args[0], find(ts.ReadFile("stdout"), args[1]))
	},
	// expand FROM TO copies a file, with $WEBHOOK filled in.
	"expand": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(os.MkdirAll(filepath.Dir(ts.MkAbs(args[1])), 0o700))
		ts.Check(os.WriteFile(ts.MkAbs(args[1]),
			[]byte(strings.ReplaceAll(ts.ReadFile(args[0]), "$WEBHOOK", ts.Getenv("WEBHOOK"))), 0o600))
	},
	// call ID LINE runs the hook on a shell line.
	"call": func(ts *testscript.TestScript, _ bool, args []string) {
		event := fmt.Sprintf(
			`{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":%q,"cwd":%q,"tool_name":"Bash","tool_input":{"command":%q}}`,
			args[0],
			ts.MkAbs("."),
			args[1],
		)
		ts.Check(os.WriteFile(ts.MkAbs("event.json"), []byte(event), 0o600))
		ts.Check(ts.Exec("sh", "-c", "vaduno-hook hook <event.json; true"))
	},
	"crash-database": func(ts *testscript.TestScript, _ bool, _ []string) {
		ts.Value("postgres").(*pgtest.Server).Crash()
	},
}

func runNoticeScript(t *testing.T, name string, postgres *pgtest.Server) {
	testscript.Run(t, testscript.Params{
		Files: []string{"testdata/notices/" + name + ".txtar"}, RequireExplicitExec: true, Cmds: noticeCommands,
		Setup: func(env *testscript.Env) error {
			hook := &webhook{}
			server := httptest.NewServer(hook)
			env.Defer(server.Close)
			env.Values["webhook"], env.Values["postgres"] = hook, postgres
			env.Setenv("WEBHOOK", "generic+"+server.URL+"/hook/s3cr3tpath")
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("PATH", bin+":/usr/bin:/bin")
			if postgres != nil {
				env.Setenv("DATABASE", must(postgres.Database()))
			}
			return nil
		},
	})
}

func TestNoticesOfAHome(t *testing.T) {
	t.Parallel()
	runNoticeScript(t, "local", nil)
}

func TestNoticesOfATeam(t *testing.T) {
	t.Parallel()
	runNoticeScript(t, "team", pgtest.New(t))
}
