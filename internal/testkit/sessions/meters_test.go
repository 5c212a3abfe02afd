//go:build unix && !race

package sessions

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/process"
	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

// pay makes one paid request with a client that only the proxy's variables can reach.
const pay = `curl -sS https://api.openai.com/v1/chat/completions -H 'Content-Type: application/json' ` +
	`-d '{"model":"gpt-4o","max_tokens":9,"messages":[{"role":"user","content":"hi"}]}'`

func (s *session) folder() meterctl.Folder { return meterctl.Session{Home: s.home, ID: s.id}.Folder() }

func (s *session) pid() int {
	pid := s.folder().PID()
	if pid == 0 {
		s.t.Fatal("the session's meter does not run")
	}
	return pid
}

// do runs a line that the hook knows nothing of, as when a Makefile holds it.
func (s *session) do(line string) string { return s.ask("make") + s.shell(line) }

func (u *user) eventually(what string, holds func() bool) {
	u.t.Helper()
	for began := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			u.t.Fatal("it never happened that " + what)
		}
	}
}

// squat takes the address of a meter that was killed. The system may free that a moment later than the meter's lock.
func (u *user) squat(address string) (listener net.Listener) {
	u.eventually("the address is free", func() bool {
		listener, _ = net.Listen("tcp", address)
		return listener != nil
	})
	return listener
}

// elsewhere gives the same user in a terminal with another proxy and another root.
func (u *user) elsewhere() *user {
	other := *u
	other.rig = must(providers.Start(u.t.TempDir()))
	other.env = slices.Concat(u.env, other.rig.Env())
	u.t.Cleanup(other.rig.Close)
	return &other
}

// withOwnPrograms gives the user copies of the two programs, and gives the path of vaduno-server.
func (u *user) withOwnPrograms() string {
	dir := u.t.TempDir()
	u.exec("", "cp", u.hook, filepath.Join(filepath.Dir(u.hook), "vaduno-server"), dir)
	u.hook = filepath.Join(dir, "vaduno-hook")
	return filepath.Join(dir, "vaduno-server")
}

func TestEachSessionHasItsOwnProxyAndRoots(t *testing.T) {
	a := metered(t)
	b := a.elsewhere().start()
	b.want(b.do(pay), "usage")
	if a.rig.Total().Micros() != 0 || b.rig.Total().Micros() == 0 {
		t.Errorf("the first session's proxy saw %+v, and the second's own %+v", a.rig.Total(), b.rig.Total())
	}
	root := strings.TrimSpace(a.exec("", "sh", "-c", `cat "$SSL_CERT_FILE"`))
	const trusted = `cat "$SSL_CERT_FILE" "$NODE_EXTRA_CA_CERTS"; cat "$(dirname "$SSL_CERT_FILE")"/*.pem`
	a.want(a.shell(trusted), root)
	b.want(b.shell(trusted), "!"+root)

	b.want(b.doctor(), "never left this machine")
	a.rig.Close()
	b.want(b.do(echo), "reached")
	b.want(b.doctor(), "FAULT", "in session "+a.id+", the upstream proxy at 127.0.0.1:")

	a.user = b.user // The first session is resumed in the other terminal.
	a.send("SessionStart", nil)
	a.want(a.do(echo), "reached")
	a.want(a.doctor(), "!FAULT")
}

func TestAMeterWhosePortIsTakenMoves(t *testing.T) {
	s := metered(t)
	s.vaduno("freeze")
	job := "export HTTPS_PROXY=" + strings.TrimSpace(s.shell("echo $HTTPS_PROXY")) + "; unset https_proxy; "
	squatter := s.squat(s.killMeter())
	s.want(s.do(pay+";"+echo), "FROZEN", "reached", "!could not be started")
	for _, each := range []*session{s.start(), s} {
		s.want(each.do(pay+";"+echo), "FROZEN", "reached")
	}
	check(squatter.Close())
	s.eventually("a job that has the old address gets through again", func() bool {
		return strings.Contains(s.shell(job+echo), "reached")
	})
	s.want(s.shell(job+pay), "FROZEN")
	if s.rig.Total().Micros() != 0 {
		t.Errorf("the bill is %+v", s.rig.Total())
	}
}

func TestAStoppedMeterIsReplaced(t *testing.T) {
	s := metered(t)
	first := s.pid()
	check(syscall.Kill(first, syscall.SIGSTOP))
	s.want(s.vaduno("meter", "status"), "does not answer")
	s.want(s.doctor(), "FAULT", "does not answer")
	s.want(s.do(echo+";"+pay), "reached", "usage", "!could not be started")
	second := s.pid()
	if second == first {
		t.Error("the meter was not replaced")
	}
	check(syscall.Kill(second, syscall.SIGSTOP))
	s.want(s.vaduno("meter", "stop")+s.vaduno("meter", "status"), "Stopped", "not running")
	s.eventually("both have exited", func() bool { return !process.Alive(first) && !process.Alive(second) })
}

func TestANewSessionGetsTheNewProgram(t *testing.T) {
	u := newUser(t)
	server := u.withOwnPrograms()
	u.vaduno("init", "--meter")
	old := u.start()
	first := old.pid()
	check(os.Rename(server, server+".real"))
	script := "#!/bin/sh\necho \"$@\" >> \"$0.log\"\nexec \"$0.real\" \"$@\"\n"
	u.exec(script, "sh", "-c", `cat > "$0"; chmod +x "$0"`, server)
	fresh := u.start()
	u.want(string(must(os.ReadFile(server+".log"))), fresh.id, "!"+old.id)
	u.want(old.do(echo)+fresh.do(pay), "reached", "usage")
	if old.pid() != first {
		t.Error("the open session lost its meter")
	}
	old.send("SessionStart", nil)
	u.want(string(must(os.ReadFile(server+".log"))), old.id)
	if old.pid() == first {
		t.Error("the resumed session kept the meter of the old program")
	}
}

func TestASessionOutlivesItsProgram(t *testing.T) {
	u := newUser(t)
	server := u.withOwnPrograms()
	u.vaduno("init", "--meter")
	s := u.start()
	u.vaduno("freeze")
	first := s.pid()
	check(os.Remove(server))
	kill := func(pid int) {
		check(syscall.Kill(pid, syscall.SIGKILL))
		u.eventually("the meter is gone", func() bool { return !s.folder().Running() })
	}
	kill(first)
	u.want(s.do(pay+";"+echo), "FROZEN", "reached")

	kill(s.pid())
	check(os.Remove(filepath.Join(string(s.folder()), "vaduno-server")))
	s.wantOnlyFreeTraffic()
	u.want(s.ask("python3 job.py"), "FROZEN")
	u.want(s.shell("env -u HTTPS_PROXY -u https_proxy python3 job.py out"), "the meter is not running")

	address := s.folder().Record().Address
	kill(s.pid())
	squatter := s.squat(address)
	defer func() { _ = squatter.Close() }()
	s.wantOnlyFreeTraffic()
}

// wantOnlyFreeTraffic checks a session whose meter cannot be started.
func (s *session) wantOnlyFreeTraffic() {
	s.t.Helper()
	s.want(s.do(echo), "the meter could not be started", "will fail", "!permissionDecision", "reached")
	s.want(s.do(pay), "402", "!usage")
	s.want(s.do("curl -sS https://API.Stripe.com./v1/refunds -u sk_made_up: -d charge=ch_1 -d amount=60"), "402")
	if s.rig.Total().Micros() != 0 {
		s.t.Errorf("the bill is %+v", s.rig.Total())
	}
}

func TestPaidRequestsFailUntilAMeterStarts(t *testing.T) {
	u := newUser(t)
	server := u.withOwnPrograms()
	u.vaduno("init", "--meter")
	check(os.Rename(server, server+".real"))
	u.exec("#!/bin/sh\nexit 2\n", "sh", "-c", `cat > "$0"; chmod +x "$0"`, server)
	s := u.start()
	u.want(s.started, "the meter could not be started", "will fail")
	s.wantOnlyFreeTraffic()
	fallback := s.pid()

	check(os.Rename(server+".real", server))
	u.want(s.do(pay+";"+echo), "usage", "reached", "!could not be started")
	u.eventually("the fallback proxy has exited", func() bool { return !process.Alive(fallback) })
}

func TestAMeterLeavesAfterItsSessionAndItsJobs(t *testing.T) {
	u := newUser(t)
	u.vaduno("init", "--meter")
	s := &session{user: u, id: "short", envFile: filepath.Join(t.TempDir(), "env.sh")}
	const hostScript = `import os, subprocess, sys
subprocess.run(os.environ["HOOK"] + " hook; true", shell=True, input=sys.stdin.buffer.read())`
	start := must(json.Marshal(map[string]string{"hook_event_name": "SessionStart", "session_id": s.id}))
	job := exec.Command("bash", "-c", `read; . "$0"; exec bash -c "read; $1"`, s.envFile, pay)
	var said strings.Builder
	job.Env, job.Stdout = u.env, &said
	signal := must(job.StdinPipe())
	check(job.Start())
	u.exec(string(start), "env", "CLAUDE_ENV_FILE="+s.envFile, "HOOK="+u.hook, "python3", "-c", hostScript)
	meter := s.pid()
	fmt.Fprintln(signal)
	time.Sleep(3 * time.Second) // A meter that overlooked the job would have left by now.
	check(signal.Close())
	check(job.Wait())
	u.want(said.String(), "usage")
	u.eventually("the meter and its files are gone", func() bool {
		return !process.Alive(meter) && len(meterctl.SessionFolders(meterctl.Dir(u.home))) == 0
	})
	u.want(u.vaduno("entries", "--json"), "gpt-4o")

	u.want(s.do(pay+"; env"), "usage", "VADUNO_METER") // A session that goes on after all gets another.
}

func TestTheFilesOfAKilledMeterGoWithItsSession(t *testing.T) {
	s := metered(t)
	s.killMeter()
	s.folder().Release()
	s.start()
	s.eventually("only the new session has files", func() bool {
		return len(meterctl.SessionFolders(meterctl.Dir(s.home))) == 1
	})
}

func TestInitMetersANewHomeOnly(t *testing.T) {
	u := newUser(t)
	path := filepath.Join(u.home, "vaduno.toml")
	u.want(u.vaduno("init")+u.start().started, "Kept", "is not counted")
	check(os.Remove(path))
	u.want(u.vaduno("init", "--no-meter")+u.start().started, "Wrote", "is not counted")
	check(os.Remove(path))
	u.want(u.vaduno("init")+u.start().started, "Wrote", "the meter also counts", "run under its meter")
	u.want(u.vaduno("init", "--no-meter")+u.start().started, "Sessions stay metered", "run under its meter")
	u.want(u.vaduno("init", "--no-meter", "--meter"), "either")
}
