package meter

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
)

// idleLife is how long a resident meter stays with no connection and no shell call.
const idleLife = 4 * time.Hour

// ready is what a resident meter prints once it listens. Anything else is why it could not start.
const ready = "ready"

func addressFile(home string) string { return filepath.Join(link.Dir(home), "address") }

func recordedAddress(home string) string {
	address, _ := os.ReadFile(addressFile(home))
	return strings.TrimSpace(string(address))
}

// Reside is the process of a home's resident meter. It writes one word or an error to started, and closes it.
// With move set it takes a new address if the recorded one is taken, which cuts off the sessions that have the old one.
func Reside(ctx context.Context, home string, move bool, started io.WriteCloser) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m, lock, err := settleIn(home, move, stop)
	if err != nil {
		fmt.Fprint(started, fault.Line(err))
		return err
	}
	fmt.Fprint(started, ready)
	_ = started.Close()
	defer func() { m.end(); _ = lock.Close() }()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(2 * time.Second):
		}
		own, _ := lock.Stat()
		named, err := os.Stat(lock.Name())
		if err != nil || !os.SameFile(own, named) {
			return nil // The home was deleted, which is no fault of the meter.
		}
		if m.Idle() > idleLife && time.Since(named.ModTime()) > idleLife {
			return nil
		}
	}
}

func settleIn(home string, move bool, stop func()) (*Meter, *os.File, error) {
	m, err := ownerOf(home)
	if err != nil {
		return nil, nil, err
	}
	listener, err := listenAgain(home, move)
	if err != nil {
		return nil, nil, err
	}
	lock, err := os.OpenFile(link.LockFile(home), os.O_RDONLY|os.O_CREATE, 0o600)
	if err == nil {
		err = disk.Lock(lock, true)
	}
	if err != nil {
		return nil, nil, errors.Join(err, listener.Close())
	}
	m.stop = stop
	m.Serve(listener)
	return m, lock, nil
}

// ownerOf gives a meter that does not serve yet, and whose passwords the home's resident meter accepts.
func ownerOf(home string) (*Meter, error) {
	m, err := newMeter(home, nil)
	if err == nil && m.Authority.Temporary {
		m.end()
		return nil, fault.Hint(fmt.Errorf("the meter cannot write in %s", link.Dir(home)), "run 'vaduno-hook init', or check the folder's permissions and the free space")
	}
	return m, err
}

// listenAgain listens on the home's recorded address. A new one is chosen below the ports that the system hands to
// outgoing connections, so that it is likely to be free after a restart.
func listenAgain(home string, move bool) (l net.Listener, err error) {
	if address := recordedAddress(home); strings.HasPrefix(address, "127.0.0.1:") {
		if l, err = net.Listen("tcp", address); err == nil || !move {
			return l, fault.Hint(err, "end the program that uses that port, or start a new session, which moves the meter")
		}
	}
	for range 50 {
		if l, err = net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", 20000+rand.IntN(12000))); err == nil {
			return l, disk.Replace(addressFile(home), []byte(l.Addr().String()+"\n"), 0o600)
		}
	}
	return nil, err
}

// Launch starts a home's resident meter unless it runs, and returns once it listens. serve is the command line that calls [Reside].
func Launch(home string, serve []string) error {
	if err := os.Mkdir(link.Dir(home), 0o700); err != nil && !errors.Is(err, os.ErrExist) {
		return fault.Hint(err, "run 'vaduno-hook init' to create the home")
	}
	turn, err := os.OpenFile(filepath.Join(link.Dir(home), "start.lock"), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = turn.Close() }()
	if err := disk.Lock(turn, true); err != nil || link.Running(home) {
		return err
	}
	cmd := exec.Command(serve[0], serve[1:]...)
	cmd.Dir = filepath.VolumeName(home) + string(filepath.Separator)
	link.Detach(cmd)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	if said, _ := io.ReadAll(out); string(said) != ready {
		return fmt.Errorf("the meter did not start: %s", cmp.Or(string(said), fmt.Sprint(cmd.Wait())))
	}
	return cmd.Process.Release()
}

// Session gives the variables that put a session's shell under the home's resident meter, which must be running.
func Session(home string, caller guard.Caller, host, session string) ([]link.Variable, error) {
	m, err := ownerOf(home)
	if err != nil {
		return nil, err
	}
	return m.variables(proxyURL(recordedAddress(home), m.key, identity{Caller: caller, Host: host, Session: session}).String())
}

func orderResident(ctx context.Context, home, path string, answer any) error {
	m, err := ownerOf(home)
	if err != nil {
		return err
	}
	return order(ctx, proxyURL(recordedAddress(home), m.key, identity{Owner: true}), path, nil, answer)
}

// Look gives the status of a home's resident meter.
func Look(ctx context.Context, home string) (s Status, err error) {
	if link.Running(home) {
		err = orderResident(ctx, home, statusPath, &s)
	}
	c := loadSettings(home).engine.Config
	s.Sessions = c != nil && c.MeterSessions
	return s, err
}

// Stop ends a home's resident meter, and waits until it has settled. It gives the status that the meter had.
func Stop(ctx context.Context, home string) (Status, error) {
	s, err := Look(ctx, home)
	if err != nil || !s.Running {
		return s, err
	}
	if err := orderResident(ctx, home, stopPath, new(any)); err != nil {
		return s, err
	}
	for began := time.Now(); link.Running(home); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > 15*time.Second {
			return s, fmt.Errorf("the meter, process %d, was told to stop and still runs", s.PID)
		}
	}
	return s, nil
}

// Probe sends a request through the resident meter, or through a new one if none runs, as a client would. The meter
// answers it, so it never leaves the machine. The error says why paid requests could not be judged.
func Probe(ctx context.Context, home string) error {
	m, err := ownerOf(home)
	if err != nil {
		return err
	}
	defer m.end()
	address := recordedAddress(home)
	if !link.Running(home) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		m.Serve(listener)
		address = listener.Addr().String()
	}
	hosts := m.settings.get().hosts
	candidates := append([]string{"api.openai.com", "api.anthropic.com"}, hosts.Domains()...)
	i := slices.IndexFunc(candidates, hosts.Opens)
	if i < 0 {
		return errors.New("the config's [meter] passes every paid host, so nothing is counted")
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(m.Authority.PEM())
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+candidates[i]+"/", nil)
	if err != nil {
		return err
	}
	var d guard.Decision
	transport := &http.Transport{Proxy: http.ProxyURL(proxyURL(address, m.key, identity{Owner: true})), TLSClientConfig: &tls.Config{RootCAs: trusted}}
	if err := exchange(transport, req, &d); err != nil {
		return err
	}
	if d.Verdict == guard.Deny && (d.Gates == nil || d.Code == policy.ConfigInvalid || d.Code == policy.CurrencyMismatch) {
		return errors.New("every paid request would be refused: " + string(d.Code) + ": " + causeOf(d))
	}
	return nil
}
