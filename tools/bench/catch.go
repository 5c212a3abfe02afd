//go:build linux

package main

import (
	"bufio"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	download = 1 << 30
	// calls is how many system calls a client times in one turn.
	calls = 25
)

// measureCatch gives the same work to two clients in turn, one of which is under the catch.
func (b bench) measureCatch() {
	for _, port := range []string{"443", "5432"} {
		listener := must(net.Listen("tcp", "127.0.0.1:"+port))
		defer func() { check(listener.Close()) }()
		go serveDownloads(listener)
	}
	self, home := must(os.Executable()), b.newHome("catch", unbounded)
	direct, stopDirect := b.startClient(self, "-client")
	defer stopDirect()
	caught, stopCaught := b.startClient(b.path("vaduno-hook"), "run", "--home", home, "--", self, "-client")
	defer stopCaught()
	compare := func(rounds int, work string) (without, with time.Duration) {
		var s [2][]time.Duration
		interleave(rounds, func(int) { s[0] = append(s[0], direct(work)) }, func(int) {
			s[1] = append(s[1], caught(work))
		})
		return quantile(s[0], 0.5), quantile(s[1], 0.5)
	}
	for _, row := range [][3]string{
		{"a `connect` to a local database", "connect 5432", "at most 50 µs"},
		{"a `connect` to port 443 of a free host", "connect 443", "at most 50 µs"},
		{"a `sendmsg`", "sendmsg 0", "none"},
	} {
		without, with := compare(*runs/4, row[1])
		printRow("what the catch adds to "+row[0],
			fmt.Sprintf("%d µs, to %d µs", (with-without).Microseconds(), without.Microseconds()), row[2])
	}
	without, with := compare(*seconds, "download 443")
	printRow("a 1 GB download from a free host under the catch", fmt.Sprintf("%.0f MB/s, %.0f%% of the direct rate",
		download/1e6/with.Seconds(), 100*without.Seconds()/with.Seconds()), "at least 80%")
}

// startClient gives a function that has a client do some work, and gives the time that it took.
func (b bench) startClient(argv ...string) (do func(work string) time.Duration, stop func()) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.SysProcAttr = []string{"HOME=" + string(b)}, endsWithUs()
	in, out := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	check(cmd.Start())
	do = func(work string) (took time.Duration) {
		must(fmt.Fprintln(in, work))
		must(fmt.Fscanln(out, &took))
		return took
	}
	return do, func() {
		check(in.Close())
		check(cmd.Wait())
	}
}

// serveDownloads sends a gigabyte over TLS to each client that sends a hello.
func serveDownloads(listener net.Listener) {
	pair := selfSigned()
	config := &tls.Config{Certificates: []tls.Certificate{must(tls.X509KeyPair(pair, pair))}}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = conn.Close() }()
			secure := tls.Server(conn, config)
			if secure.Handshake() != nil {
				return
			}
			chunk := make([]byte, 1<<20)
			for range download / len(chunk) {
				must(secure.Write(chunk))
			}
		}()
	}
}

// beClient does the work that each line of its input names, and prints the nanoseconds that it took.
func beClient() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var work string
		var port int
		must(fmt.Sscan(lines.Text(), &work, &port))
		timed := map[string]func(int) time.Duration{
			"connect": timeConnect, "sendmsg": timeSend, "download": timeDownload,
		}
		times := []time.Duration{timed[work](port)}
		for work != "download" && len(times) < calls {
			times = append(times, timed[work](port))
		}
		fmt.Println(quantile(times, 0.5).Nanoseconds())
	}
}

// timeConnect lasts until the connection is there, since its socket blocks.
func timeConnect(port int) time.Duration {
	fd := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0))
	defer func() { check(syscall.Close(fd)) }()
	began := time.Now()
	check(syscall.Connect(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}))
	return time.Since(began)
}

func timeSend(int) time.Duration {
	ends := must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
	defer func() { check(errors.Join(syscall.Close(ends[0]), syscall.Close(ends[1]))) }()
	began := time.Now()
	check(syscall.Sendmsg(ends[0], []byte{0}, nil, nil, 0))
	return time.Since(began)
}

func timeDownload(port int) time.Duration {
	began, config := time.Now(), &tls.Config{ServerName: "free.example", InsecureSkipVerify: true}
	conn := must(tls.Dial("tcp", fmt.Sprint("127.0.0.1:", port), config))
	defer func() { _ = conn.Close() }()
	must(io.CopyN(io.Discard, conn, download))
	return time.Since(began)
}
