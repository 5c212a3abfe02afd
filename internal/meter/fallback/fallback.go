// Package fallback is the proxy of a session whose meter cannot be started. It refuses every host that the meter would
// open, and passes the others on.
//
// Proxy variables cannot send only some hosts to a proxy, so this takes a process. It is part of vaduno-hook, which is
// the one program that is certain to work at that moment.
package fallback

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/process"
)

// longestLife bounds the life of a proxy whose session never says that it has ended. A shell call starts another.
const longestLife = 4 * time.Hour

// Main takes the place of a session's meter until it is told to stop or the session is over, and gives the exit status.
// It answers no orders, so each shell call tries to start the real meter again.
func Main(session meterctl.Session) int {
	if err := serve(session, os.Stdout); err != nil {
		fmt.Print(err)
		return 1
	}
	return 0
}

// serve writes [meterctl.Ready] to started and closes it, as the meter does.
func serve(session meterctl.Session, started io.WriteCloser) error {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	folder := session.Folder()
	last, _ := netip.ParseAddrPort(folder.Record().Address)
	l, port, err := listen(last.Port())
	if err != nil {
		l, port, err = listen(0)
	}
	if err != nil {
		return err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	record := meterctl.Record{Address: address, Call: rand.Text(), Response: rand.Text(), Session: session.ID}
	lock, err := folder.Occupy(record)
	if err != nil {
		return err
	}
	variables := variablesFor(folder, last.Port(), port)
	own, err := url.Parse(variables[slices.IndexFunc(variables, isProxy)].Value)
	if err := cmp.Or(err, folder.Publish(variables)); err != nil {
		return err
	}
	fmt.Fprint(started, meterctl.Ready)
	_ = started.Close()

	var clients sync.WaitGroup
	p := proxy{home: session.Home, url: own}
	accepting := make(chan struct{})
	go func() {
		defer close(accepting)
		for client, err := l.accept(); err == nil; client, err = l.accept() {
			clients.Go(func() { p.serve(client) })
		}
	}()
	stay(folder, lock, own.User.String(), stop)
	_ = l.Close()
	<-accepting
	_ = lock.Close()
	clients.Wait() // The next meter already has the address, and open downloads need not be cut.
	return nil
}

func isProxy(v meterctl.Variable) bool { return v.Name == "HTTPS_PROXY" }

// variablesFor gives the variables of the session's last meter with a new port. If the session never had a meter, it
// gives only those that name a proxy.
func variablesFor(folder meterctl.Folder, oldPort, port uint16) []meterctl.Variable {
	variables := folder.Variables()
	if !slices.ContainsFunc(variables, isProxy) {
		address := fmt.Sprintf("http://vaduno:%s@127.0.0.1:%d", rand.Text(), port)
		const loopback = "localhost,127.0.0.1,::1"
		return []meterctl.Variable{
			{Name: "HTTPS_PROXY", Value: address}, {Name: "https_proxy", Value: address},
			{Name: "NO_PROXY", Value: loopback}, {Name: "no_proxy", Value: loopback},
		}
	}
	move := strings.NewReplacer(
		fmt.Sprint("@127.0.0.1:", oldPort), fmt.Sprint("@127.0.0.1:", port),
		fmt.Sprint("-Dhttps.proxyPort=", oldPort), fmt.Sprint("-Dhttps.proxyPort=", port),
	)
	for i := range variables {
		variables[i].Value = move.Replace(variables[i].Value)
	}
	return variables
}

// stay returns when the proxy is told to stop, its folder is deleted, or its session is over and has left no job.
func stay(folder meterctl.Folder, lock *os.File, password string, stop <-chan os.Signal) {
	for began := time.Now(); meterctl.IsNamed(lock); {
		select {
		case <-stop:
			return
		case <-time.After(time.Second):
		}
		if (folder.HasEnded() || time.Since(began) > longestLife) && process.With(password) == 0 {
			return
		}
	}
}
