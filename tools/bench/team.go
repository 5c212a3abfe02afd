//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
)

const clients = 64

func (b bench) measureTeam() {
	postgres := must(pgtest.Start())
	defer postgres.Close()
	fmt.Print("| Load, from 64 clients | A second | p99 | Of pgbench's rate |\n|---|---|---|---|\n")
	row := func(label string, latencies []time.Duration, base int) {
		fmt.Printf("| %s | %d | %s | %.0f%% |\n", label, len(latencies) / *seconds, ms(quantile(latencies, 0.99)),
			100*float64(len(latencies))/float64(base))
	}
	// pgbench's scale is its number of branches, whose rows it locks as a pool's would be.
	for _, pools := range []int{1, clients} {
		base := b.pgbench(postgres, pools)
		row(fmt.Sprintf("pgbench TPC-B, scale %d", pools), base, len(base))
		for _, servers := range []int{1, 2} {
			row(fmt.Sprintf("authorizations, pools: %d, servers: %d", pools, servers),
				b.authorizations(postgres, pools, servers), len(base))
		}
	}
}

// pgbench gives the latency of each transaction, from pgbench's own log.
func (b bench) pgbench(postgres *pgtest.Server, scale int) (latencies []time.Duration) {
	database, program, log := must(postgres.Database()), filepath.Join(postgres.Bin, "pgbench"),
		b.path(fmt.Sprint("pgbench", scale))
	check(exec.Command(program, "--initialize", "--quiet", fmt.Sprint("--scale=", scale), database).Run())
	check(pgtest.Exec(database, "CHECKPOINT"))
	check(exec.Command(program, fmt.Sprint("--client=", clients), "--jobs=2", fmt.Sprint("--time=", *seconds), "--log",
		"--log-prefix="+log, database).Run())
	check(pgtest.Exec(database, "CHECKPOINT"))
	for _, path := range must(filepath.Glob(log + ".*")) {
		for line := range strings.Lines(string(must(os.ReadFile(path)))) {
			latencies = append(latencies, time.Duration(must(strconv.Atoi(strings.Fields(line)[2])))*time.Microsecond)
		}
	}
	return latencies
}

// authorizations runs the load and gives the latency of each request. Each client is its own agent, and the clients are
// spread over the pools and the servers.
func (b bench) authorizations(postgres *pgtest.Server, pools, servers int) []time.Duration {
	home, database := must(os.MkdirTemp(string(b), "team")), must(postgres.Database())
	config := "version = 1\npolicy.currency = \"USD\"\n"
	for i := range clients {
		config += fmt.Sprintf("agents.a%d.workspace = \"w%d\"\n", i, i%pools)
		if i < pools {
			config += fmt.Sprintf("workspaces.w%d.limits = [{ amount = 1000000000, per = \"24h\" }]\n", i)
		}
	}
	check(os.WriteFile(home+"/vaduno.toml", []byte(config), 0o600))
	server := func(args ...string) *exec.Cmd {
		return exec.Command(b.path("vaduno-server"), append(args, "--home", home, "--postgres", database)...)
	}
	var urls, tokens []string
	for range servers {
		cmd := server("--listen", "127.0.0.1:0", "--rate", "1e6")
		out := must(cmd.StdoutPipe())
		check(cmd.Start())
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
		urls = append(urls, regexp.MustCompile(`http://\S+`).FindString(must(bufio.NewReader(out).ReadString('\n'))))
	}
	for i := range clients {
		tokens = append(tokens,
			string(bytes.TrimSpace(must(server("token", "issue", "--agent", fmt.Sprint("a", i)).Output()))))
	}

	latencies := make([][]time.Duration, clients)
	transport, end := &http.Transport{MaxIdleConnsPerHost: clients}, time.Now().Add(time.Duration(*seconds)*time.Second)
	var wg sync.WaitGroup
	failures := make(chan error, clients)
	for i := range clients {
		wg.Go(func() {
			for began := time.Now(); began.Before(end); began = time.Now() {
				if err := authorize(transport, urls[i%servers], tokens[i], len(latencies[i])); err != nil {
					failures <- err
					return
				}
				latencies[i] = append(latencies[i], time.Since(began))
			}
		})
	}
	wg.Wait()
	close(failures)
	check(<-failures)
	return slices.Concat(latencies...)
}

func authorize(transport http.RoundTripper, url, token string, id int) error {
	body := fmt.Sprintf(
		`{"tool_use_id":"%d","digest":"%[1]d","intents":[{"rule":"pay","amount":"1.00","merchant":"shop.example"}]}`,
		id)
	req := must(http.NewRequest(http.MethodPost, url+"/v1/authorize", strings.NewReader(body)))
	req.Header.Set("Authorization", "Bearer "+token)
	response, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err == nil && !bytes.Contains(answer, []byte(`"decision":"authorized"`)) {
		err = fmt.Errorf("not authorized: %s", answer)
	}
	return err
}
