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

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/client"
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
	start := Start
	if link.Inside(home) {
		start = startWithin
	}
	r, err := start(ctx, home, job, log)
	if err != nil {
		return 0, err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = r.Environ, os.Stdin, os.Stdout, os.Stderr
	status, err := link.Foreground(cmd)
	summary, endErr := r.End()
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		report.Line(log, "vaduno: %s: command not found", argv[0])
		return 127, nil
	case err != nil:
		report.Line(log, "vaduno: %v", err)
		return 126, nil
	case endErr != nil:
		report.Line(log, "vaduno: there is no summary, because %v", endErr)
	default:
		summary.Print(log)
	}
	link.EndLike(cmd)
	return status, nil
}

// Started is a job whose meter is ready.
type Started struct {
	// Environ is this process's environment, changed so that a program which is given it runs under the meter.
	Environ []string
	// End settles the job, and gives its summary.
	End func() (Summary, error)
}

// Start starts a meter in this process for one job. It tells log if the job will not be able to spend.
func Start(_ context.Context, home string, job Job, log io.Writer) (Started, error) {
	m, err := newMeter(home, []byte(rand.Text()))
	if err != nil {
		return Started{}, err
	}
	s := m.settings.get()
	if err := s.knows(job.Caller); err != nil {
		m.Close()
		return Started{}, err
	}
	if invalid := s.engine.Invalid; invalid != nil {
		report.Line(log, "vaduno: every paid request will be refused until this is fixed: %s", fault.Line(invalid))
		report.Line(log, "vaduno: a host or a rule that was added since the config was last valid is not known, so its requests are neither refused nor counted.")
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if u, err := url.Parse(value); err == nil && u.Scheme == "http" && namesAnAPI(name) && s.hosts.Opens(paid.Name(u.Hostname())) {
			report.Line(log, "vaduno: $%s is a plain http:// address, so requests to it are not counted. The meter sees only https://.", name)
		}
	}
	who := identity{Caller: job.Caller, Host: job.Host, Session: "run-" + rand.Text()[:12]}
	who.Job, _ = m.jobs.begin("", job.Budget) // The meter's own job never ends.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	var variables []link.Variable
	if err == nil {
		m.serve(listener)
		variables, err = m.variables(proxyURL(listener.Addr().String(), m.key, who).String())
	}
	if err != nil {
		m.Close()
		return Started{}, fmt.Errorf("the meter cannot start: %w", err)
	}
	return Started{client.Apply(os.Environ(), variables), func() (Summary, error) {
		m.Close()
		return m.jobs.end(""), nil
	}}, nil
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
	variables, err := client.Variables(m.authority.dir, proxy, m.authority.pem(), m.settings.get().hosts, os.Getenv)
	variables = append(variables, link.Variable{Name: link.AddressVariable, Value: proxy}, link.Variable{Name: link.HomeVariable, Value: m.home})
	return append(variables, m.upstream.variables()...), err
}

// startWithin starts a job on the meter that this process already runs under. It sets every variable again, because
// the shell may have changed some since it got them.
func startWithin(ctx context.Context, home string, job Job, _ io.Writer) (Started, error) {
	outer := os.Getenv(link.AddressVariable)
	meter, err := url.Parse(outer)
	var inner string
	if err == nil {
		err = order(ctx, meter, beginPath, job, &inner)
	}
	if err == nil {
		meter, err = url.Parse(inner)
	}
	if err != nil {
		return Started{}, fault.Hint(fmt.Errorf("this shell is already under a meter, and the run cannot start there: %w", err),
			"if that meter's run or session has ended, use a new shell")
	}
	files, err := newMeter(home, nil) // This one never serves.
	if err != nil {
		return Started{}, err
	}
	variables, err := files.variables(inner)
	if err != nil {
		files.Close()
		return Started{}, err
	}
	environ := client.Apply(os.Environ(), variables)
	for i := range environ {
		environ[i] = strings.ReplaceAll(environ[i], outer, inner)
	}
	return Started{environ, func() (summary Summary, err error) {
		defer files.Close()
		err = order(ctx, meter, endPath, nil, &summary)
		return summary, err
	}}, nil
}
