package hosttest

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vaduno/vaduno-hook/internal/testkit/loopback"
)

// patience is how long anything is waited for. Only a test that has failed waits that long.
const patience = 3 * time.Minute

// Server is an MCP server that a host starts.
type Server struct {
	Name, Program string
	Args          []string
}

// Agent is one host on a machine, with a model of its own. It has one session at a time.
type Agent struct {
	*Machine
	Name string
	// Registration is the file in which the user's registration belongs.
	Registration string

	launcher
	program   string
	args, env []string
	server    string
	model     atomic.Pointer[model]
	sessions  int
}

// Install sets up one of [Names] as its user would, with one MCP server and no hook. It skips the test if the host is
// missing, or if loopback is not the only network.
func (m *Machine) Install(name string, server Server) *Agent {
	m.t.Helper()
	loopback.Programs(m.t)
	a := &Agent{Machine: m, Name: name, launcher: launchers[name], server: server.Name}
	a.program, a.Registration = a.find(m.t), filepath.Join(m.Home, a.registration)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		current := a.model.Load()
		if current != nil {
			current.ServeHTTP(w, r)
		}
	}))
	m.t.Cleanup(api.Close)
	a.args, a.env = a.setUp(a, api.URL, server)
	return a
}

func (a *Agent) save(name, content string) { a.Write(filepath.Join(a.Home, name), content) }

// Trust plays the user who accepts the registered hooks, on a host that asks for that.
func (a *Agent) Trust() {
	a.t.Helper()
	if a.review != nil {
		a.review(a)
	}
}

// Shell gives the host's call for a shell line.
func (a *Agent) Shell(line string) Call { return a.shell(line) }

// WriteFile gives the host's call for writing a file of one line.
func (a *Agent) WriteFile(path, content string) Call { return a.write(path, content) }

// MCP gives the host's call for a tool of its MCP server.
func (a *Agent) MCP(tool string, input map[string]any) Call {
	call := a.mcp(a.server, tool)
	call.Input = input
	return call
}

// Session is a running host, whose model waits for the test to say what it calls next.
type Session struct {
	*Agent

	calls  chan *Call
	told   chan Result
	hangUp func()
	// ended is closed once err and output are complete.
	ended  chan struct{}
	err    error
	output bytes.Buffer
}

// Start starts a session. The words of a wrapper, if any, come before the host's command.
func (a *Agent) Start(wrapper ...string) *Session {
	a.t.Helper()
	s := &Session{Agent: a, calls: make(chan *Call, 1), told: make(chan Result, 1), ended: make(chan struct{})}
	s.hangUp = sync.OnceFunc(func() { close(s.calls) })
	a.sessions++
	a.model.Store(&model{first: a.sessions * 1000, script: func(told []Result) *Call {
		if len(told) > 0 {
			s.told <- told[len(told)-1]
		}
		return <-s.calls
	}})
	ctx, kill := context.WithCancel(context.Background())
	argv := slices.Concat(wrapper, []string{a.program}, a.args)
	cmd := a.command(ctx, a.env, argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = &s.output, &s.output
	a.t.Cleanup(kill)
	a.must(cmd.Start())
	go func() {
		s.err = cmd.Wait()
		close(s.ended)
	}()
	a.t.Cleanup(func() {
		s.hangUp()
		defer time.AfterFunc(10*time.Second, kill).Stop()
		if <-s.ended; a.t.Failed() {
			a.t.Logf("%s printed:\n%s", a.Name, &s.output)
		}
	})
	return s
}

// Begin has the model make a call, and does not wait. [Session.Result] must follow.
func (s *Session) Begin(call Call) { s.calls <- &call }

// Result waits for what the model is told of its call.
func (s *Session) Result() (told Result) {
	s.t.Helper()
	select {
	case told = <-s.told:
	case <-s.ended:
		s.t.Fatalf("%s ended without answering a call: %v", s.Name, s.err)
	case <-time.After(patience):
		s.t.Fatalf("%s does not answer a call", s.Name)
	}
	return told
}

// Do has the model make a call, and gives what it is told.
func (s *Session) Do(call Call) string {
	s.t.Helper()
	s.Begin(call)
	return s.Result().Text
}

// End has the model end its turn. The host must then exit without an error.
func (s *Session) End() {
	s.t.Helper()
	s.hangUp()
	select {
	case <-s.ended:
		s.must(s.err)
	case <-time.After(patience):
		s.t.Fatalf("%s does not end", s.Name)
	}
}
