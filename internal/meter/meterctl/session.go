package meterctl

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/process"
)

// Ready is what a session's meter prints once it listens. Anything else is why it could not start.
const Ready = "ready"

// FallbackCommand is the first argument with which vaduno-hook serves as a session's fallback proxy. The home and the
// session's id follow.
const FallbackCommand = "fallback-proxy"

const (
	// originFile holds the [Session.origin] of the meter that was last started. Its time tells when that was.
	originFile = "origin"
	// spareFile is a hard link to the program that first served the session, in case that is removed or broken later.
	spareFile = "vaduno-server"
	// startTime bounds a meter's start, and settleTime the end of the meter that it replaces.
	startTime, settleTime = 3 * time.Second, time.Second
)

// Session names the meter of one session, and says who spends through it. That meter is started by the session's hook,
// so it has the host's own upstream proxy and roots.
type Session struct {
	Home, ID, Host            string
	Agent, Workspace, Project string
}

// Folder gives the session's folder.
func (s Session) Folder() Folder {
	sum := sha256.Sum256([]byte(s.ID))
	return Folder(filepath.Join(Dir(s.Home), sessionsDir, fmt.Sprintf("%x", sum[:8])))
}

// Begin gives a new or resumed session a running meter. A resumed session keeps its meter only if that was started
// from the same program, for the same spender, and with the same proxies and roots.
func (s Session) Begin(ctx context.Context) error {
	f := s.Folder()
	return f.whileLocked(ctx, func() error {
		f.ForgetHost()
		host := process.Caller()
		if host != 0 {
			_ = os.WriteFile(f.file(hostFile), []byte(strconv.Itoa(host)), 0o600)
		}
		last, _ := os.ReadFile(f.file(originFile))
		if string(last) != s.origin() {
			return s.replace(ctx)
		}
		return s.revive(ctx)
	})
}

// Ensure makes sure that the meter answers, and that the session's next command gets its address.
func (s Session) Ensure(ctx context.Context) error {
	return s.Await(ctx, s.Folder().Send(Ping, nil), nil)
}

// Await decodes the answer to an order. If the meter is gone or stuck, it starts another and sends the order again.
func (s Session) Await(ctx context.Context, order *Sent, answer any) error {
	f := s.Folder()
	err := order.await(ctx, answer)
	if !errors.Is(err, errSilent) {
		return err
	}
	err = f.whileLocked(ctx, func() error {
		started, err := os.Stat(f.file(originFile))
		if err == nil && order.at.Sub(started.ModTime()) > Pulse {
			return s.replace(ctx) // No other call has started a meter since, so there is no need to ask again.
		}
		return s.revive(ctx)
	})
	if err != nil {
		return err
	}
	return f.Order(ctx, order.name, order.body, answer)
}

// revive replaces the meter unless it answers.
func (s Session) revive(ctx context.Context) error {
	err := s.Folder().Order(ctx, Ping, nil, nil)
	if !errors.Is(err, errSilent) {
		return err
	}
	return s.replace(ctx)
}

// replace ends the meter if it runs, and starts another. If none starts, the fallback proxy takes its place.
func (s Session) replace(ctx context.Context) error {
	f := s.Folder()
	if err := f.End(settleTime); err != nil {
		return err
	}
	serve := []string{
		"meter", "serve", "--home=" + s.Home, "--session=" + s.ID, "--host=" + s.Host,
		"--agent=" + s.Agent, "--workspace=" + s.Workspace, "--project=" + s.Project,
	}
	server, err := Server()
	if err == nil {
		err = s.start(ctx, server, serve...)
	}
	if err == nil {
		program, _ := filepath.EvalSymlinks(server)
		_ = os.Link(program, f.file(spareFile)) // Across file systems there is no spare.
	} else if s.start(ctx, f.file(spareFile), serve...) != nil {
		// If this fails too, the session's variables go on naming a proxy that is gone, so nothing gets out.
		hook, _ := findProgram("vaduno-hook")
		_ = s.start(ctx, hook, FallbackCommand, s.Home, s.ID)
		return err
	}
	_ = os.WriteFile(f.file(originFile), []byte(s.origin()), 0o600)
	return nil
}

// start starts a program in the background, and waits until it says [Ready].
func (s Session) start(ctx context.Context, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = filepath.VolumeName(s.Home) + string(filepath.Separator)
	Detach(cmd)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = cmp.Or(cmd.Process.Kill(), out.Close()) })()
	said, _ := io.ReadAll(out)
	if ctx.Err() != nil {
		return errors.New("the meter took too long to start")
	}
	if string(said) != Ready {
		return fmt.Errorf("the meter did not start: %s", cmp.Or(string(said), fmt.Sprint(cmd.Wait())))
	}
	go func() { _ = cmd.Wait() }() // A hook that stays, as 'stream' does, would collect zombies.
	return nil
}

// origin sums up what a meter that started now would be made from: the program, the spender, and the variables that
// name proxies and roots.
func (s Session) origin() string {
	parts := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return !slices.ContainsFunc([]string{"PROXY", "CERT", "_CA", "SSL"}, func(part string) bool {
			return strings.Contains(name, part)
		})
	})
	slices.Sort(parts)
	server, _ := Server()
	info, err := os.Stat(server)
	if err == nil {
		parts = append(parts, fmt.Sprint(server, info.Size(), info.ModTime().UnixNano()))
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", s, parts)))
}
