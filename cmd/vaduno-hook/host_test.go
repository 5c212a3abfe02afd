package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/build"
	"github.com/vaduno/vaduno-hook/internal/testkit/hosttest"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const exampleDir = "../../examples/cli-agent-hook"

// shopper is a Claude Code whose project is a built copy of the example: 10 USD a payment, 20 USD in 24 hours.
type shopper struct {
	*hosttest.Host
	t            *testing.T
	binary, home string
}

func newShopper(t *testing.T, bin string) shopper {
	t.Parallel()
	s := shopper{Host: hosttest.New(t), t: t}
	s.binary, s.home = filepath.Join(s.Project, "bin", "vaduno-hook"), filepath.Join(s.Home, "it's $mine")
	s.Exec("cp", "-R", bin, "bin")
	for _, name := range []string{"vaduno.toml", "mcp.json", "settings.enforce.json", "settings.observe.json"} {
		path, err := filepath.Abs(filepath.Join(exampleDir, name))
		s.must(err)
		s.Exec("cp", path, ".")
	}
	return s
}

func (s shopper) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// install runs init on the example's config.
func (s shopper) install(flags ...string) {
	s.t.Helper()
	s.must(os.MkdirAll(s.home, 0o700))
	s.Exec("cp", "vaduno.toml", s.home)
	s.vaduno("init", flags...)
}

func (s shopper) vaduno(command string, args ...string) string {
	s.t.Helper()
	return s.Exec(s.binary, append([]string{command, "--home", s.home}, args...)...)
}

// session runs the calls with the shop connected.
func (s shopper) session(flags string, calls ...hosttest.Call) []hosttest.Result {
	s.t.Helper()
	return s.Run(strings.Fields("--mcp-config mcp.json "+flags), calls...)
}

const shopAllowed = "--allowedTools mcp__shop"

func buyCredits(order string, cents int) hosttest.Call {
	return hosttest.Call{
		Tool:  "mcp__shop__buy_credits",
		Input: map[string]any{"order": order, "cents": cents, "fail": order == "failing"},
	}
}

// wantLines checks, in any order, the named fields of each JSON line.
func (s shopper) wantLines(lines string, fields []string, want []string) {
	s.t.Helper()
	var got []string
	for line := range strings.Lines(lines) {
		var row map[string]any
		s.must(wire.Decode([]byte(line), &row))
		var values []string
		for _, field := range fields {
			value, _ := row[field].(string)
			values = append(values, value)
		}
		got = append(got, strings.Join(values, " "))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.t.Errorf("%v: got %q, want %q", fields, got, want)
	}
}

// wantOrders checks what really ran, by the shop's own record.
func (s shopper) wantOrders(want ...string) {
	s.t.Helper()
	record, err := os.ReadFile(filepath.Join(s.Project, "orders.jsonl"))
	if !errors.Is(err, fs.ErrNotExist) {
		s.must(err)
	}
	s.wantLines(string(record), []string{"order"}, want)
}

func (s shopper) wantEntries(want ...string) {
	s.t.Helper()
	s.wantLines(s.vaduno("entries", "--json"), []string{"state", "amount"}, want)
}

func (s shopper) wantError(r hosttest.Result, text string) {
	s.t.Helper()
	if !r.IsError || !strings.Contains(r.Text, text) {
		s.t.Errorf("the model was told %+v, want an error with %q", r, text)
	}
}

func TestRealHost(t *testing.T) {
	hosttest.New(t) // Skips before anything is built.
	bin := build.Dir(t, build.Hook, build.Shop)

	t.Run("caps hold across sessions", func(t *testing.T) {
		s := newShopper(t, bin)
		s.install()
		told := s.session(shopAllowed, buyCredits("small", 500), buyCredits("large", 5000), buyCredits("failing", 900))
		s.wantError(told[1], "vaduno: PER_TXN_LIMIT_EXCEEDED")
		s.wantEntries("executed 5.00", "failed 9.00")

		// Only if the failed 9.00 still counts is 6.01 too much.
		told = s.session(shopAllowed, buyCredits("over", 601), buyCredits("small", 100), buyCredits("exact", 600))
		s.wantError(told[0], "vaduno: BUDGET_EXCEEDED")
		s.wantError(told[1], "vaduno: ALREADY_EXECUTED")
		s.wantOrders("small", "failing", "exact")
	})

	t.Run("what the host refuses stays refused, and its hold comes back", func(t *testing.T) {
		s := newShopper(t, bin)
		s.install()
		s.wantError(s.session("", buyCredits("refused", 1000))[0], "permission")
		s.wantOrders()
		s.wantEntries("held 10.00")

		s.session(shopAllowed, buyCredits("first", 900), buyCredits("second", 900))
		s.wantOrders("first", "second")
		s.wantEntries("released 10.00", "executed 9.00", "executed 9.00")
	})

	t.Run("an ask is not an allow", func(t *testing.T) {
		s := newShopper(t, bin)
		s.Exec("sed", "-i.bak", `s/^per_transaction.*/ask_above = "8.00"/`, "vaduno.toml")
		s.install()
		s.wantError(s.session(shopAllowed, buyCredits("asked", 900), buyCredits("small", 800))[0], "APPROVAL_REQUIRED")
		s.wantOrders("small")
	})

	t.Run("nothing runs without our binary", func(t *testing.T) {
		s := newShopper(t, bin)
		s.install()
		s.must(os.Remove(s.binary))
		s.wantError(s.session(shopAllowed, buyCredits("small", 100))[0], "vaduno-hook")
		s.wantOrders()
	})

	t.Run("two registrations make one hold", func(t *testing.T) {
		s := newShopper(t, bin)
		s.install()
		s.install("--scope", "project")
		s.session(shopAllowed, buyCredits("small", 600))
		s.wantOrders("small")
		s.wantEntries("executed 6.00")
	})

	t.Run("a shell line is capped, and other work is left alone", func(t *testing.T) {
		s := newShopper(t, bin)
		const rule = "[[rule]]\nname = 'pay'\ncommand = 'paycli send'\nflags = { amount = ['-a'] }\n" +
			"amount = '${flags.amount}'"
		s.Exec("sh", "-c", `echo "$0" >> vaduno.toml; echo "$1" > paycli; chmod +x paycli`, rule,
			"#!/bin/sh\necho $3 >> paid")
		s.install()
		bash := func(line string) hosttest.Call {
			return hosttest.Call{Tool: "Bash", Input: map[string]any{"command": line}}
		}
		told := s.session("--allowedTools Bash", bash("./paycli send -a 4"), bash("true && ./paycli send -a 40"),
			bash("cat paid"))
		s.wantError(told[1], "vaduno: PER_TXN_LIMIT_EXCEEDED")
		if strings.TrimSpace(told[2].Text) != "4" {
			t.Errorf("the stand-in paid %q, want 4", told[2].Text)
		}
		s.wantEntries("executed 4.00")
	})

	t.Run("settings saved with a BOM and CRLF enforce until uninstall", func(t *testing.T) {
		s := newShopper(t, bin)
		path := filepath.Join(s.Home, ".claude", "settings.json")
		s.must(os.Mkdir(filepath.Dir(path), 0o700))
		s.must(os.WriteFile(path, []byte("\ufeff{\r\n  \"permissions\": {\"allow\": [\"mcp__shop\"]}\r\n}\r\n"), 0o600))
		s.install()
		s.wantError(s.session("", buyCredits("guarded", 5000))[0], "vaduno: PER_TXN_LIMIT_EXCEEDED")
		s.vaduno("uninstall")
		s.session("", buyCredits("unguarded", 5000))
		s.wantOrders("unguarded")
	})

	t.Run("the observer never blocks", func(t *testing.T) {
		s := newShopper(t, bin)
		s.install("--observe")
		s.session(shopAllowed, buyCredits("small", 500), buyCredits("large", 5000))
		s.wantLines(s.vaduno("replay", "--json", filepath.Join(s.home, "observed.jsonl")), []string{"decision"},
			[]string{"authorized", "deny"})
		s.must(os.Remove(s.binary))
		s.session(shopAllowed, buyCredits("unobserved", 500))
		s.wantOrders("small", "large", "unobserved")
	})

	t.Run("the example's own settings", func(t *testing.T) {
		s := newShopper(t, bin)
		s.home = "home"
		s.Exec("sh", "-c", "mkdir -p home && cp vaduno.toml home/")
		s.vaduno("init", "--no-register")
		told := s.session("--settings settings.enforce.json "+shopAllowed, buyCredits("small", 500),
			buyCredits("large", 5000))
		s.wantError(told[1], "vaduno: PER_TXN_LIMIT_EXCEEDED")
		s.session("--settings settings.observe.json "+shopAllowed, buyCredits("observed", 5000))
		s.wantLines(s.vaduno("replay", "--json", "home/observed.jsonl"), []string{"code"},
			[]string{"PER_TXN_LIMIT_EXCEEDED"})
		s.wantOrders("small", "observed")
	})
}
