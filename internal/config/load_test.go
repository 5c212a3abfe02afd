package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/resolve"
)

func priced(amount string) string {
	return "version = 1\nprotect = false\n[[rule]]\nname = 'paycli'\ncommand = 'paycli send'\namount = " + amount + "\n"
}

func price(t testing.TB, c *Config) string {
	t.Helper()
	if c == nil {
		return "no config"
	}
	intents, err := c.Rules.Resolve(resolve.Call{Tool: "Bash", Input: []byte(`{"command":"paycli send -a 5"}`)})
	if err != nil {
		t.Error(err)
	}
	if len(intents) == 0 {
		return "none"
	}
	return intents[0].Amount.String()
}

func write(t testing.TB, home, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(home, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, home, want string, valid bool) *Config {
	t.Helper()
	c, err := Load(home)
	if got := price(t, c); got != want || (err == nil) != valid || c != nil && (c.Protect || !c.RequireHydration || c.Current() != valid) {
		t.Errorf("got %s, %v, %+v; want %s, valid %v", got, err, c, want, valid)
	}
	return c
}

func TestReload(t *testing.T) {
	home := t.TempDir()
	if _, err := Load(home); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an empty home: %v", err)
	}
	write(t, home, FileName, "version =")
	expect(t, home, "no config", false)
	write(t, home, FileName, priced("1"))
	expect(t, home, "1.00", true)
	old := expect(t, home, "1.00", true)
	if openSnapshot(home) == nil {
		t.Error("no snapshot was kept")
	}
	write(t, home, FileName, priced("2"))
	if old.Current() {
		t.Error("an edit of the same size went unseen")
	}
	expect(t, home, "2.00", true)
	for _, broken := range []string{"", priced("3")[:40], priced("3") + "oops = 1"} {
		write(t, home, FileName, broken)
		expect(t, home, "2.00", false)
	}
	for _, name := range []string{FileName, snapshotName(stamp())} {
		if err := os.Remove(filepath.Join(home, name)); err != nil {
			t.Fatal(err)
		}
		expect(t, home, "2.00", false)
	}
}

func TestDamagedSnapshotIsNeverUsed(t *testing.T) {
	home := t.TempDir()
	write(t, home, FileName, priced("1"))
	expect(t, home, "1.00", true)
	content, _, err := read(filepath.Join(home, snapshotName(stamp())), maxSnapshot)
	if err != nil {
		t.Fatal(err)
	}
	whole := string(content)
	for i := range len(whole) {
		for _, damaged := range []string{whole[:i], whole[:i] + string([]byte{whole[i] ^ 1}) + whole[i+1:]} {
			if write(t, home, snapshotName(stamp()), damaged); openSnapshot(home) != nil {
				t.Fatalf("damage at byte %d went unseen", i)
			}
		}
	}
	if expect(t, home, "1.00", true); openSnapshot(home) == nil {
		t.Error("the snapshot was not rebuilt")
	}
}

func TestWorksWhenNothingCanBeKept(t *testing.T) {
	home := t.TempDir()
	write(t, home, FileName, priced("1"))
	for _, name := range []string{snapshotName(stamp()), lastValidName} {
		if err := os.MkdirAll(filepath.Join(home, name, "taken"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	expect(t, home, "1.00", true)
}

func TestEachMeaningOfTheTildeHasItsOwnSnapshot(t *testing.T) {
	home, dirs := t.TempDir(), t.TempDir()
	write(t, home, FileName, "version = 1\nagents.a.projects = ['~/src']")
	write(t, home, "rules.cache", "an older build's")
	load := func(user int) fs.FileInfo {
		t.Helper()
		dir := filepath.Join(dirs, fmt.Sprint(user))
		t.Setenv("HOME", dir)
		t.Setenv("USERPROFILE", dir)
		c, err := Load(home)
		if err != nil {
			t.Fatal(err)
		}
		if set, err := c.Policies(); err != nil || set.Agents["a"].Projects[0] != filepath.Join(dir, "src") {
			t.Fatalf("user %d got %v, %v", user, set.Agents, err)
		}
		info, err := os.Stat(filepath.Join(home, snapshotName(stamp())))
		if err != nil {
			t.Fatal(err)
		}
		return info
	}
	for user, first := range []fs.FileInfo{load(0), load(1)} {
		if again := load(user); !os.SameFile(first, again) || !first.ModTime().Equal(again.ModTime()) {
			t.Errorf("the snapshot of user %d was written again", user)
		}
	}
	for user := range 3 * keptSnapshots {
		load(user)
	}
	if kept, _ := filepath.Glob(filepath.Join(home, snapshotNames)); len(kept) != keptSnapshots {
		t.Errorf("kept %q", kept)
	}
	if old, _ := os.ReadFile(filepath.Join(home, "rules.cache")); string(old) != "an older build's" {
		t.Errorf("rules.cache is now %q", old)
	}
}

func TestAnEditThatIsTakenBackIsNoLongerTheLastValid(t *testing.T) {
	home := t.TempDir()
	write(t, home, FileName, priced("1"))
	if err := os.Chtimes(filepath.Join(home, FileName), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	expect(t, home, "1.00", true)
	write(t, home, lastValidName, priced("2")) // Only another build saw this edit.
	write(t, home, FileName, priced("1"))
	expect(t, home, "1.00", true)
	write(t, home, FileName, "version =")
	expect(t, home, "1.00", false)
}

func TestRacingLoads(t *testing.T) {
	home := t.TempDir()
	for _, amount := range []string{"1.00", "2.00"} {
		write(t, home, FileName, priced(amount))
		var loads sync.WaitGroup
		for range 8 {
			loads.Go(func() { expect(t, home, amount, true) })
		}
		loads.Wait()
	}
}

// BenchmarkFreeCall is Load and Resolve for calls that spend nothing, under 120 rules.
func BenchmarkFreeCall(b *testing.B) {
	home := b.TempDir()
	var source strings.Builder
	source.Write(Starter("USD"))
	for i := range 40 {
		for j, trigger := range []string{"tool = 'mcp__*__buy%d'", "command = 'pay%d send'", "http = 'POST api%d.example.com/v1/pay'"} {
			fmt.Fprintf(&source, "[[rule]]\nname = 'r%d-%d'\n"+trigger+"\namount = '${input.amount}'\nmerchant = 'example.com'\n", i, j, i)
		}
	}
	write(b, home, FileName, source.String())
	for name, call := range map[string]resolve.Call{
		"tool":  {Tool: "Read", Input: []byte(`{"file_path":"a.go"}`)},
		"shell": {Tool: "Bash", Input: []byte(`{"command":"cd app && go test ./... 2>&1 | tail -20"}`)},
		"curl":  {Tool: "Bash", Input: []byte(`{"command":"curl -s https://example.org/a -d x=1"}`)},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				c, err := Load(home)
				if err != nil {
					b.Fatal(err)
				}
				if intents, err := c.Rules.Resolve(call); err != nil || intents != nil {
					b.Fatal(intents, err)
				}
			}
		})
	}
}
