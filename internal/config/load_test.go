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

	"github.com/vaduno/vaduno-hook/internal/resolve"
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
	got := price(t, c)
	if got != want || (err == nil) != valid || c != nil && (c.Protect || !c.RequireHydration || c.Current() != valid) {
		t.Errorf("got %s, %v, %+v; want %s, valid %v", got, err, c, want, valid)
	}
	return c
}

func TestAConfigInUTF16IsReadAndCompiledOnce(t *testing.T) {
	home := t.TempDir()
	write(t, home, FileName, "\xff\xfe"+strings.Join(strings.Split(priced("3"), ""), "\x00")+"\x00")
	expect(t, home, "3.00", true)
	expect(t, home, "3.00", true)
	compiled := openSnapshot(home)
	if compiled == nil || compiled.source != priced("3") {
		t.Errorf("the snapshot holds %+v", compiled)
	}
}

func TestReload(t *testing.T) {
	home := t.TempDir()
	_, err := Load(home)
	if !errors.Is(err, fs.ErrNotExist) {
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
			write(t, home, snapshotName(stamp()), damaged)
			// Damage to the rules shows only when they are needed. They are then compiled again, and the file is
			// removed.
			c := openSnapshot(home)
			if c != nil && (price(t, c) != "1.00" || openSnapshot(home) != nil) {
				t.Fatalf("damage at byte %d went unseen", i)
			}
		}
	}
	expect(t, home, "1.00", true)
	if openSnapshot(home) == nil {
		t.Error("the snapshot was not rebuilt")
	}
}

func TestALoadedConfigKeepsItsRulesAfterAnEdit(t *testing.T) {
	home := t.TempDir()
	write(t, home, FileName, priced("1"))
	expect(t, home, "1.00", true)
	old := openSnapshot(home)
	write(t, home, FileName, priced("2"))
	expect(t, home, "2.00", true)
	got := price(t, old)
	if got != "1.00" {
		t.Errorf("the earlier config now gives %s", got)
	}
	expect(t, home, "2.00", true)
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
		set, err := c.Policies()
		if err != nil || set.Agents["a"].Projects[0] != filepath.Join(dir, "src") {
			t.Fatalf("user %d got %v, %v", user, set.Agents, err)
		}
		info, err := os.Stat(filepath.Join(home, snapshotName(stamp())))
		if err != nil {
			t.Fatal(err)
		}
		return info
	}
	for user, first := range []fs.FileInfo{load(0), load(1)} {
		again := load(user)
		if !os.SameFile(first, again) || !first.ModTime().Equal(again.ModTime()) {
			t.Errorf("the snapshot of user %d was written again", user)
		}
	}
	for user := range 3 * keptSnapshots {
		load(user)
	}
	kept, _ := filepath.Glob(filepath.Join(home, snapshotNames))
	if len(kept) != keptSnapshots {
		t.Errorf("kept %q", kept)
	}
	old, _ := os.ReadFile(filepath.Join(home, "rules.cache"))
	if string(old) != "an older build's" {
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

// BenchmarkFreeCall is Load and Resolve for calls that spend nothing, with more and more packs.
func BenchmarkFreeCall(b *testing.B) {
	for _, packs := range [][2]string{
		{"none", `rule = [{ name = "pay", command = "pay send" }]`}, // With no rule at all, a line is not even parsed.
		{
			"first",
			`packs = ["stripe", "link", "paypal", "square", "coinbase", "bitroad", "vercel", "porkbun", "aws", "runpod", "twilio", "foundry", "tripwire", "paid-scripts"]`,
		},
		{"all", `packs = ["default"]`},
	} {
		home := b.TempDir()
		write(b, home, FileName, "version = 1\n"+packs[1])
		if _, err := Load(home); err != nil {
			b.Fatal(err)
		}
		for _, c := range [][3]string{
			{"tool", "Read", `{"file_path":"a.go"}`},
			{"mcp", "mcp__github__get_issue", `{"owner":"a","repo":"b"}`},
			{"shell", "Bash", `{"command":"cd app && go test ./... 2>&1 | tail -20"}`},
			{"curl", "Bash", `{"command":"curl -s https://example.org/a -d x=1"}`},
			{"computed", "Bash", `{"command":"\"$EDITOR\" notes.txt"}`},
			{"vendor", "Bash", `{"command":"aws s3 ls \"$BUCKET\""}`},
		} {
			b.Run(c[0]+"/"+packs[0], func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					loaded, err := Load(home)
					if err != nil {
						b.Fatal(err)
					}
					intents, err := loaded.Rules.Resolve(resolve.Call{Tool: c[1], Input: []byte(c[2])})
					if err != nil || intents != nil {
						b.Fatal(intents, err)
					}
				}
			})
		}
	}
}
