package meter_test

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/vaduno/vaduno-hook/internal/testkit/metered"
)

func TestRunPassesOnInputOutputAndExitStatus(t *testing.T) {
	h := newHome(t, tenDollars)
	cmd, stderr := h.Command("vaduno-hook", "run", "--", "sh", "-c", `cat; echo "$@" >&2; exit 7`, "sh", "--budget",
		"a b"), &strings.Builder{}
	cmd.Stdin, cmd.Stderr = strings.NewReader("typed"), stderr
	out, _ := cmd.Output()
	h.want(fmt.Sprintf("%d %s|%s", cmd.ProcessState.ExitCode(), out, stderr),
		"7 typed|--budget a b\nvaduno: 0 paid requests\n")
	for want, argv := range map[int][]string{127: {"no-such-program"}, 126: {h.Dir}, 137: {"sh", "-c", "kill -9 $$"}} {
		out, status := h.Try(append([]string{"run", "--"}, argv...)...)
		if status != want {
			t.Errorf("%v: exit status %d, want %d: %s", argv, status, want, out)
		}
	}
}

func TestRunKeepsTheFilesThatItsShellOpened(t *testing.T) {
	h := newHome(t, tenDollars)
	see := func(wrapper string) string {
		cmd := exec.Command("sh", "-c", wrapper+` sh -c 'echo third >&3; env | grep -c RUN_FRONT; ls /proc/$$/fd' 3>&1`)
		cmd.Env = h.Env
		out, err := cmd.Output()
		h.Must(err)
		return string(out) + "."
	}
	h.want(see("vaduno-hook run --"), see(""), "third\n0\n")
}

// startTalking starts a command, and waits for its first line.
func (h home) startTalking(cmd *exec.Cmd) string {
	stdout, err := cmd.StdoutPipe()
	h.Must(err)
	h.Must(cmd.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	h.Must(err)
	return line
}

// heedSignals gives the commands that a test starts the default action for each signal. Under nohup, or as a
// background job, they would otherwise inherit that the signal is ignored.
func heedSignals(t *testing.T) {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP, syscall.SIGINT)
	t.Cleanup(func() { signal.Stop(caught) })
}

func TestRunPassesOnSignalsAndStillSettles(t *testing.T) {
	heedSignals(t)
	h := newHome(t, tenDollars)
	for _, sent := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGUSR1} {
		cmd := h.Command("vaduno-hook", "run", "--", "sh", "-c",
			fmt.Sprintf(`trap 'exit 9' %d; echo $HTTPS_PROXY $SSL_CERT_FILE; while sleep 0.05; do :; done`, sent))
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		words := strings.Fields(h.startTalking(cmd))
		h.want(h.Script(words[0], words[1]).Send(chatURL, chat(1)), "200 ")
		h.Must(cmd.Process.Signal(sent))
		_ = cmd.Wait()
		if cmd.ProcessState.ExitCode() != 9 {
			t.Errorf("%s: %s", sent, cmd.ProcessState)
		}
	}
	h.wantExact()
}

func TestCtrlCEndsAShellsLoopOfRuns(t *testing.T) {
	heedSignals(t)
	h := newHome(t, tenDollars)
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	h.Must(err)
	defer func() { _ = keyboard.Close() }()
	h.Must(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	h.Must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	h.Must(err)
	defer func() { _ = terminal.Close() }()
	cmd, stderr := exec.Command("bash", "-c",
		`for program in cat true; do vaduno-hook run -- sh -c "echo started; exec $program"; done`), &strings.Builder{}
	cmd.Env, cmd.Stdin, cmd.Stderr, cmd.SysProcAttr = h.Env, terminal, stderr,
		&syscall.SysProcAttr{Setsid: true, Setctty: true}
	h.startTalking(cmd)
	_, err = keyboard.WriteString("\x03")
	h.Must(err)
	_ = cmd.Wait()
	if stderr.String() != "vaduno: 0 paid requests\n" {
		t.Fatalf("%s, after: %s", cmd.ProcessState, stderr)
	}
}

func TestABudgetIsNearlyAllUsedAndNeverPassed(t *testing.T) {
	h := newHome(t, tenDollars)
	j := h.Start("--budget", "0.50")
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() { untilRefused(j.Script) })
	}
	all.Wait()
	h.want(j.End(), "vaduno: 49 paid requests, "+h.Billed().In("USD"), "gpt-4o  49 requests",
		"refused 16 requests: BUDGET_EXCEEDED", "--budget of 0.50 USD")
	h.wantExact()
}

func TestABudgetOnlyNarrows(t *testing.T) {
	h := newHome(t, strings.Replace(tenDollars, "10.00", "0.05", 1))
	h.want(h.Start("--budget", "0").Send(chatURL, chat(1)), "402 ", "--budget")
	h.want(untilRefused(h.Start("--budget", "1000").Script), "402 ", "Reason: policy")
	if h.Total().Requests != 4 {
		t.Errorf("the bill is %+v", h.Total())
	}
	for _, bad := range []string{"", "-1", "five", "NaN", "5 USD", "1e999"} {
		h.fails("--budget", "run", "--budget="+bad, "--", "touch", "ran")
	}
	h.fails("give the command", "run", "--budget", "5")
	_, err := os.Stat(filepath.Join(h.User, "ran"))
	if err == nil {
		t.Error("a command ran with a bad budget")
	}
}

func TestABudgetIsInThePolicysCurrency(t *testing.T) {
	h := newHome(t, "packs = [\"stripe\"]\npolicy = { currency = \"IDR\" }\nrates = { USD = \"16000\" }\n")
	j := h.Start("--budget", "2000000")
	h.want(j.Send(refundURL, "currency=usd&amount=20000"), "402 ", "this needs 3200000.00 IDR")
	h.want(j.Send(refundURL, "currency=usd&amount=12499"), "200 ")
	h.want(j.Send(chatURL, chat(1)), "402 ", "160.00 IDR left")
	h.want(h.Start("--budget", "20000000").Send(refundURL, "currency=usd&amount=200000"), "402 ",
		"this needs 32000000.00 IDR")
}

const twoAgents = tenDollars + `workspaces.lab = { limits = [{ amount = "0.055", per = "total" }] }
agents = { ann = { limits = [{ amount = "0.025", per = "total" }] }, bo = {} }
`

func TestARunSpendsAsItsAgentAndWorkspace(t *testing.T) {
	h := newHome(t, twoAgents)
	h.want(untilRefused(h.Start("--agent", "ann", "--workspace", "lab").Script), "402 ", "agent:ann")
	h.want(untilRefused(h.Start("--workspace", "lab").Script), "402 ", "workspace:lab")
	if h.Total().Requests != 5 {
		t.Errorf("the bill is %+v", h.Total())
	}
	h.fails("UNKNOWN_AGENT", "run", "--agent", "nobody", "--", "true")
	h.fails("UNKNOWN_WORKSPACE", "run", "--workspace", "nowhere", "--", "true")
}

func TestNestedRunsCountOnceAgainstEveryBudget(t *testing.T) {
	h := newHome(t, twoAgents)
	outer := h.Start("--budget", "0.055", "--agent", "bo")
	inside := home{h.Inside(outer)}
	narrow, wide := inside.Start("--budget", "0.025"), inside.Start("--budget", "5")
	h.want(untilRefused(narrow.Script), "402 ", "--budget of 0.025 USD")
	h.want(narrow.End(), "vaduno: 2 paid requests")
	h.wantExact()
	h.want(narrow.Send(chatURL, chat(1)), "402 ", "--budget of 0.025 USD") // What a run left behind keeps its budget.
	h.want(untilRefused(wide.Script), "402 ", "--budget of 0.055 USD")
	h.want(wide.End(), "vaduno: this run can spend 0.055 USD", "the outer run's --budget", "vaduno: 3 paid requests")
	inside.fails("cannot leave", "run", "--agent", "ann", "--", "true")
	h.want(outer.End(), "vaduno: 5 paid requests")
	h.wantExact()
}

func TestARunIsMeteredThoughItsShellChangedTheVariables(t *testing.T) {
	h := newHome(t, tenDollars)
	inside := h.Inside(h.Start())
	inside.Env = append(append(inside.Env, h.Rig.Env()...), "NO_PROXY=*")
	j := inside.Start("--budget", "0.015")
	h.want(j.Send(chatURL, chat(1)), "200 ")
	h.want(j.Send(chatURL, chat(1)), "402 ", "--budget")
	h.want(strings.Join(j.Env, "\n"), "", "NO_PROXY=localhost,")
}

func TestARunEndsThoughAnUpgradedConnectionIsStuck(t *testing.T) {
	h := newHome(t, tenDollars)
	h.Env = append(h.Env, "HTTP_PROXY="+h.URL)
	stuck := make(chan struct{})
	h.Handle("api.stripe.com", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		defer close(stuck)
		conn, _, err := http.NewResponseController(w).Hijack()
		h.Must(err)
		t.Cleanup(func() { _ = conn.Close() })
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		for err == nil { // The client reads nothing, so every buffer on the way fills up.
			_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
			_, err = conn.Write(make([]byte, 1<<16))
		}
	}))
	j, req := h.Start(), metered.Request(t.Context(), "http://api.stripe.com/events", "")
	req.Header.Set("Connection", "Upgrade")
	req.Header.Set("Upgrade", "websocket")
	res, err := j.RoundTrip(req)
	h.Must(err)
	defer func() { _ = res.Body.Close() }()
	<-stuck
	h.want(res.Status+j.End(), "101 ", "vaduno: 0 paid requests")
}

func TestARunEndsThoughAStreamIsStillOpen(t *testing.T) {
	h := newHome(t, tenDollars)
	h.stall()
	j := h.Start()
	defer h.openStream(j.Script, chat(5))()
	h.want(j.End(), "vaduno: 1 paid request", ", estimated")
	spent, held := h.Counted()
	if spent == 0 || held != 0 {
		t.Errorf("%s is spent and %s held", spent, held)
	}
}
