package meter

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	random "math/rand/v2"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// reachOrder asks whether the session's upstream proxy answers.
const reachOrder = "reach"

// session is the meter of one session.
type session struct {
	*Meter
	Folder meterctl.Folder
	who    identity
	record meterctl.Record
	// lost holds the session's earlier addresses, which other programs had taken when a meter started.
	lost   []string
	orders *net.UDPConn
	life   lifetime
	agent  *agentUse
	// obeying counts the goroutines that receive and answer orders.
	obeying sync.WaitGroup
}

// Serve is the process of a session's meter. It writes [meterctl.Ready] or an error to started, and closes it.
func Serve(ctx context.Context, of meterctl.Session, started io.WriteCloser) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	fail := func(err error) error {
		fmt.Fprint(started, fault.Line(err))
		return err
	}
	m, err := ownerOf(of.Home)
	if err != nil {
		return fail(err)
	}
	m.stop = stop
	caller := budget.Caller{Agent: of.Agent, Workspace: of.Workspace, Project: of.Project}
	s := &session{Meter: m, Folder: of.Folder(), who: identity{Caller: caller, Host: of.Host, Session: of.ID}}
	s.who.Run = runOf(of)
	if meterctl.Inside(of.Home) {
		s.joinOuterRun(ctx)
	}
	s.agent = newAgentUse(m, s.who)
	listener, err := s.listen()
	if err != nil {
		return fail(err)
	}
	lock, err := s.Folder.Occupy(s.record)
	if err == nil {
		err = s.publish()
	}
	if err != nil {
		return fail(err)
	}
	m.Serve(listener)
	watcher := m.watchOwn(s.who, io.Discard)
	s.life.use()
	s.obeying.Go(func() { s.takeOrders(ctx) })
	s.obeying.Go(func() { s.agent.tend(ctx) })
	watcher.awaitRecord()
	fmt.Fprint(started, meterctl.Ready)
	_ = started.Close()

	sweep(of.Home)
	s.stay(ctx, lock)
	stop()
	_ = s.orders.Close()
	s.obeying.Wait()
	m.end()
	watcher.end()
	_ = lock.Close()
	s.Folder.ClearIf(func() bool { return s.life.over || abandoned(s.Folder) })
	return nil
}

// runOf gives the run of a session. A meter that is started again for the same spender goes on with the same run.
func runOf(of meterctl.Session) *budget.Run {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", of.ID, of.Agent, of.Workspace))
	name := strings.TrimSpace(of.Host + " session")
	if of.Project != "" {
		name += " in " + filepath.Base(of.Project)
	}
	return &budget.Run{ID: fmt.Sprintf("%x", sum[:8]), Name: text.Clip(name, budget.MaxRunName), Session: true}
}

// joinOuterRun makes the session spend from the run that its host was started under. Such a session has a meter of its
// own only to count the agent's use of a model whose host the run's meter does not read.
func (s *session) joinOuterRun(ctx context.Context) {
	outer, err := url.Parse(os.Getenv(meterctl.AddressVariable))
	if err != nil {
		return
	}
	around, _ := claimed(passwordIn(outer.String()))
	s.who.Run.Within = around.Run
	s.who.Agent, s.who.Workspace = cmp.Or(s.who.Agent, around.Agent), cmp.Or(s.who.Workspace, around.Workspace)
	go func() { _ = order(ctx, outer, transcriptPath, nil, new(bool)) }() // It only adds a line to the summary.
}

// ownerOf gives a meter that does not serve yet. It signs passwords with the home's key, as every session's meter does.
func ownerOf(home string) (*Meter, error) {
	m, err := newMeter(home, nil)
	if err == nil && m.Authority.Temporary {
		m.end()
		return nil, fault.Hint(fmt.Errorf("the meter cannot write in %s", meterctl.Dir(home)),
			"run 'vaduno-hook init', or check the folder's permissions and the free space")
	}
	return m, err
}

// listen takes the session's last address, which its running jobs have, or else a new one. That is chosen below the
// ports that the system hands to outgoing connections, so that it is likely to be free after a restart.
func (s *session) listen() (listener net.Listener, err error) {
	s.record, s.lost = s.Folder.Record(), s.Folder.Addresses()
	for range 50 {
		if err != nil || s.record.Response == "" || !strings.HasPrefix(s.record.Address, "127.0.0.1:") {
			s.record = meterctl.Record{
				Address: fmt.Sprintf("127.0.0.1:%d", 20000+random.IntN(12000)),
				Call:    rand.Text(), Response: rand.Text(), Session: s.who.Session,
			}
		}
		listener, err = net.Listen("tcp", s.record.Address)
		if err != nil {
			continue
		}
		s.orders, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(listener.Addr().(*net.TCPAddr).AddrPort()))
		if err == nil {
			return listener, s.orders.SetWriteBuffer(2 * meterctl.MaxOrder)
		}
		_ = listener.Close()
	}
	return nil, err
}

// regainAddresses listens again on each earlier address that has become free, for the jobs that still have it.
func (s *session) regainAddresses() {
	s.lost = slices.DeleteFunc(s.lost, func(address string) bool {
		if address == s.record.Address {
			return true
		}
		listener, err := net.Listen("tcp", address)
		if err == nil {
			s.Serve(listener)
		}
		return err == nil
	})
}

// publish puts the session's next commands under this meter.
func (s *session) publish() error {
	variables, err := s.variablesIn(string(s.Folder), proxyURL(s.record.Address, s.key, s.who).String())
	if err != nil {
		return err
	}
	return s.Folder.Publish(variables)
}

// takeOrders answers the hook until the socket is closed.
func (s *session) takeOrders(ctx context.Context) {
	buffer := make([]byte, meterctl.MaxOrder)
	for {
		n, from, err := s.orders.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		order, genuine := strings.CutPrefix(string(buffer[:max(n, 0)]), s.record.Call+" ")
		name, body, _ := strings.Cut(order, " ")
		if !genuine || !s.life.use() {
			continue
		}
		reply := func(kind, content string) {
			_, _ = s.orders.WriteToUDPAddrPort([]byte(s.record.Response+" "+kind+" "+content), from)
		}
		if name == meterctl.Ping {
			reply(meterctl.Done, "null")
		} else {
			s.obeying.Go(func() { s.carryOut(ctx, name, body, reply) })
		}
		if name != reachOrder { // That order comes from doctor, so it says nothing about the host.
			s.checkHost()
		}
	}
}

// carryOut replies to one order, and shows meanwhile that the meter is alive.
func (s *session) carryOut(ctx context.Context, name, body string, reply func(kind, content string)) {
	done := make(chan struct{})
	defer close(done)
	slow := time.AfterFunc(meterctl.Pulse, func() {
		for {
			reply(meterctl.Busy, "")
			select {
			case <-done:
				return
			case <-time.After(meterctl.Pulse):
			}
		}
	})
	defer slow.Stop()
	value, err := s.obey(ctx, name, []byte(body))
	encoded, encodeErr := wire.Encode(value)
	if err := cmp.Or(err, encodeErr); err != nil {
		reply(meterctl.Failed, fault.Line(err))
		return
	}
	reply(meterctl.Done, string(encoded))
}

// obey gives the answer to an order. Several may run at once.
func (s *session) obey(ctx context.Context, name string, body []byte) (any, error) {
	switch name {
	case reachOrder:
		return nil, s.Upstream.Reach(ctx)
	case meterctl.OwnUseOrder:
		return s.agent.obey(ctx, body)
	}
	return nil, fmt.Errorf("the session's meter takes no order %q; restart the session", name)
}
