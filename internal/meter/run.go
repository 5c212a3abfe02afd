package meter

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/launch"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
	"github.com/vaduno/vaduno-hook/internal/meter/paid"
	"github.com/vaduno/vaduno-hook/internal/report"
)

// Job says who a run spends as, and how much.
type Job struct {
	guard.Caller
	// Host is recorded for a run whose command is an agent's host. A run inside another keeps the outer one's.
	Host string `json:"-"`
	// Budget, if set, caps the run in addition to the policies. It is in the root policy's currency.
	Budget *policy.Amount `json:"budget,omitzero"`
}

// Run runs a command under a meter, prints a summary to log, and gives the command's exit status.
// Inside another run or a metered session of the same home, it uses the meter that is already there.
func Run(ctx context.Context, home string, job Job, argv []string, log io.Writer) (int, error) {
	front := link.FindFront()
	start := startOwn
	if link.Inside(home) {
		start = startWithin
	}
	r, err := start(ctx, home, job, log)
	if err != nil {
		return 0, err
	}
	if r.note != "" {
		report.Line(log, "vaduno: %s", r.note)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.environ, os.Stdin, os.Stdout, os.Stderr
	ending, err := front.Run(cmd)
	summary, endErr := r.end()
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		report.Line(log, "vaduno: %s: command not found", argv[0])
		ending.Status = 127
	case err != nil:
		report.Line(log, "vaduno: %v", err)
		ending.Status = 126
	case endErr != nil:
		report.Line(log, "vaduno: there is no summary, because %v", endErr)
	default:
		summary.Print(log)
	}
	if summary.Unanswered > 0 && r.linger != nil {
		r.linger(front.Dismiss(ending))
	}
	r.close()
	return ending.Finish(), nil
}

// started is a run whose meter is ready.
type started struct {
	// environ is this process's environment, changed so that a program which is given it runs under the meter.
	environ []string
	note    string
	// end settles what has ended, and gives the run's summary.
	end func() (Summary, error)
	// linger, if set, waits for the answers that outlast the run, or until a channel gives a signal.
	linger func(<-chan os.Signal)
	close  func()
}

// settleTime is how long a run that has ended waits for its requests to be settled, before it sums them up.
const settleTime = 300 * time.Millisecond

// startOwn starts a meter in this process for one job. It tells log if the job will not be able to spend.
func startOwn(ctx context.Context, home string, job Job, log io.Writer) (started, error) {
	m, err := newMeter(home, []byte(rand.Text()))
	if err != nil {
		return started{}, err
	}
	s := m.settings.get()
	if err := s.knows(job.Caller); err != nil {
		m.end()
		return started{}, err
	}
	s.tellWhatIsMissed(log)
	var run begun
	var variables []link.Variable
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		m.Serve(listener)
		run = m.begin(ctx, listener.Addr().String(), identity{Caller: job.Caller, Host: job.Host}, job.Budget)
		variables, err = m.variables(run.Proxy)
	}
	if err != nil {
		m.end()
		return started{}, fmt.Errorf("the meter cannot start: %w", err)
	}
	return started{
		environ: launch.Apply(os.Environ(), variables), note: run.Note, close: m.end,
		end: func() (Summary, error) {
			select {
			case <-m.Close():
			case <-time.After(settleTime):
			}
			m.budget.Flush()
			return m.tallies.whole(), nil
		},
		linger: func(stop <-chan os.Signal) {
			select {
			case <-m.Close():
			case <-stop:
			}
		},
	}, nil
}

// tellWhatIsMissed says what a run will not be able to count.
func (s *settings) tellWhatIsMissed(log io.Writer) {
	if invalid := s.engine.Invalid; invalid != nil {
		report.Line(log, "vaduno: every paid request will be refused until this is fixed: %s", fault.Line(invalid))
		report.Line(log, "vaduno: a host or a rule that was added since the config was last valid is not known, "+
			"so its requests are neither refused nor counted.")
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		u, err := url.Parse(value)
		if err == nil && u.Scheme == "http" && namesAnAPI(name) && s.hosts.Opens(paid.Name(u.Hostname())) {
			report.Line(log, "vaduno: $%s is a plain http:// address, so requests to it are not counted. "+
				"The meter sees only https://.", name)
		}
	}
}

// namesAnAPI reports whether a variable tells an SDK where its API is.
func namesAnAPI(name string) bool {
	return strings.HasSuffix(name, "_BASE_URL") || strings.HasSuffix(name, "_API_BASE") || strings.HasSuffix(name, "_ENDPOINT")
}

// knows refuses a caller that could never spend, before its command starts.
func (s *settings) knows(c guard.Caller) error {
	if s.joined && c.Agent+c.Workspace != "" {
		return errors.New("in a team the token decides the agent and the workspace")
	}
	if s.engine.Invalid != nil {
		return nil //nolint:nilerr // The run starts, and its paid requests are refused with that cause.
	}
	set, err := s.engine.Config.Policies()
	if _, declared := set.Agents[c.Agent]; c.Agent != "" && !declared {
		return fault.Hint(fmt.Errorf("%s: no agent %q is declared", policy.UnknownAgent, c.Agent), "add [agents.%s] to the config", c.Agent)
	}
	if _, declared := set.Workspaces[c.Workspace]; c.Workspace != "" && !declared {
		return fault.Hint(fmt.Errorf("%s: no workspace %q is declared", policy.UnknownWorkspace, c.Workspace), "add [workspaces.%s] to the config", c.Workspace)
	}
	return err
}

// variables gives what puts a process under the meter at a URL.
func (m *Meter) variables(proxy string) ([]link.Variable, error) {
	return m.variablesIn(m.Authority.Dir, proxy)
}

// variablesIn is [Meter.variables] with the files that they name in dir.
func (m *Meter) variablesIn(dir, proxy string) ([]link.Variable, error) {
	variables, err := launch.Variables(dir, proxy, m.Authority.PEM(), m.settings.get().hosts, os.Getenv)
	variables = append(variables, link.Variable{Name: link.AddressVariable, Value: proxy}, link.Variable{Name: link.HomeVariable, Value: m.home})
	return append(variables, m.Upstream.Variables()...), err
}

// startWithin starts a job on the meter that this process already runs under. It sets every variable again, because
// the shell may have changed some since it got them.
func startWithin(ctx context.Context, home string, job Job, _ io.Writer) (started, error) {
	outer := os.Getenv(link.AddressVariable)
	meter, err := url.Parse(outer)
	var inner begun
	if err == nil {
		err = order(ctx, meter, beginPath, job, &inner)
	}
	if err == nil {
		meter, err = url.Parse(inner.Proxy)
	}
	if err != nil {
		return started{}, fault.Hint(fmt.Errorf("this shell is already under a meter, and the run cannot start there: %w", err),
			"if that meter's run or session has ended, use a new shell")
	}
	files, err := newMeter(home, nil) // This one never serves.
	if err != nil {
		return started{}, err
	}
	variables, err := files.variables(inner.Proxy)
	if err != nil {
		files.end()
		return started{}, err
	}
	environ := launch.Apply(os.Environ(), variables)
	for i := range environ {
		environ[i] = strings.ReplaceAll(environ[i], outer, inner.Proxy)
	}
	return started{environ: environ, note: inner.Note, close: files.end, end: func() (summary Summary, err error) {
		err = order(ctx, meter, endPath, nil, &summary)
		return summary, err
	}}, nil
}
