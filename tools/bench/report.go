//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/ledger/postgres"
	"github.com/vaduno/vaduno-hook/internal/report"
	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
)

// vary makes the payments a team's year. Each session of 100 has one of 20 agents and 50 projects, and pays 5 of 200
// merchants.
func vary(i int, e *ledger.Entry) {
	session := i / 100
	e.At = e.At.Add(-time.Duration(float64(364*24*time.Hour) * float64(*payments-i) / float64(*payments)))
	e.Project, e.Lines[0].Merchant = fmt.Sprint("/home/user/project", session%50), fmt.Sprintf("shop%d.example",
		(session*5+i%5)%200)
	e.Accounts = []ledger.Debit{
		{Account: "policy"}, {Account: fmt.Sprint("workspace:w", session%4)},
		{Account: fmt.Sprint("agent:a", session%20)},
	}
}

// measureReport times whole runs of the command, on a home's own ledger and from a home that has joined a team.
func (b bench) measureReport() {
	ctx, local := context.Background(), b.newHome("local", unbounded)
	model := b.modelPayment(local)
	fill(bolt.New(local), model, 20_000, vary)

	cluster := must(pgtest.Start())
	defer cluster.Close()
	database := must(cluster.Database())
	store := must(postgres.Open(ctx, database))
	check(ledger.Start(ctx, store, time.Now()))
	fill(store, model, 1000, vary)
	store.Close()
	check(pgtest.Exec(database, "VACUUM ANALYZE"))
	check(pgtest.Exec(database, "CHECKPOINT"))
	server := func(args ...string) *exec.Cmd {
		return exec.Command(b.path("vaduno-server"), append(args, "--home", local, "--postgres", database)...)
	}
	serving := server("--listen", "127.0.0.1:0")
	out := must(serving.StdoutPipe())
	check(serving.Start())
	defer func() { _, _ = serving.Process.Kill(), serving.Wait() }()
	url := regexp.MustCompile(`http://\S+`).FindString(must(bufio.NewReader(out).ReadString('\n')))
	token := func(role string) string {
		return string(bytes.TrimSpace(must(server("token", "issue", "--role", role, "--name", role).Output())))
	}
	joined, owner := b.path("joined"), token("owner")
	b.hook(joined, "init", "--no-register", "--server", url, "--token", token("member"))

	fmt.Printf("| A report over %d payments, by | Rows | Locally | On PostgreSQL | Target |\n|---|---|---|---|---|\n",
		*payments)
	for _, by := range []string{"merchant", "day,agent", "session", strings.Join(report.Keys(), ",")} {
		here, rows := b.timeReport(local, "", by)
		there, _ := b.timeReport(joined, owner, by)
		fmt.Printf("| %s | %d | %s | %s | 2000 ms |\n", by, rows, ms(here), ms(there))
	}
}

// timeReport gives the median of five runs, and checks that the report counts every payment.
func (b bench) timeReport(home, token, by string) (median time.Duration, rows int) {
	var times []time.Duration
	for range 5 {
		cmd, began := exec.Command(b.path("vaduno-hook"), "report", "--home", home, "--csv", "--by", by), time.Now()
		cmd.Env, cmd.Stderr = []string{"HOME=" + string(b), "VADUNO_TOKEN=" + token}, os.Stderr
		out := must(cmd.Output())
		times = append(times, time.Since(began))
		sheet, count := must(csv.NewReader(bytes.NewReader(out)).ReadAll())[1:], 0
		for _, row := range sheet {
			count += must(strconv.Atoi(row[strings.Count(by, ",")+5]))
		}
		rows = len(sheet)
		if count < *payments || count > *payments+1 { // The local ledger also has the model payment.
			panic(fmt.Sprint("the report counts ", count, " payments"))
		}
	}
	return quantile(times, 0.5), rows
}
