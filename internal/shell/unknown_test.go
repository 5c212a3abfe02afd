package shell_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/shell"
)

func TestNoArgumentHidesTheCommandAfterIt(t *testing.T) {
	names := strings.Fields("curl wget xh sh bash pwsh python node perl awk ssh su eval xargs watch parallel tmux")
	commands := []string{
		"paycli send -a 5", "sh -c 'paycli send -a 5'", `python -c 'import os; os.system("paycli send")'`,
	}
	for _, name := range names {
		for _, start := range []string{
			"wrap --as %s ", "docker exec %s ", "docker run --name %s -e A=1 -n -c 2 image ",
		} {
			start = fmt.Sprintf(start, name)
			for _, command := range commands {
				if verdict(matches(t, start+command, shell.Options{}, "paycli send")) != "unknown" {
					t.Errorf("%s%s is missed", start, command)
				}
			}
			if requests(t, start+"http POST https://api.stripe.com/v1/refunds amount=5", refunds) == nil {
				t.Errorf("%s hides a request", start)
			}
		}
		line := "su " + name + " -c 'paycli send -a 5'"
		if verdict(matches(t, line, shell.Options{}, "paycli send")) != "unknown" {
			t.Errorf("%s is missed", line)
		}
	}
	if verdict(matches(t, "wrap "+strings.Repeat("curl ", 50)+`sh -c 'pay\cli send'`, shell.Options{},
		"paycli send")) != "unknown" {
		t.Error("many names hide a payment")
	}
}

func TestACommandBehindAnUnknownProgramCountsOnce(t *testing.T) {
	for command, want := range map[string]int{
		"paycli send": 1, "sh -c 'paycli send'": 1, "xargs paycli send": 1,
		"ssh box paycli send": 1, "node bin/paycli.js send": 1, "node node bin/paycli.js send": 1,
		"vaduno-hook run -- sh -c 'paycli send'": 1, "tmux new 'paycli send'": 1,
		"sh -c 'paycli send; paycli send'": 2, "concurrently 'paycli send' 'paycli send'": 2,
		`python -c "print('paycli send', 1)"`: 0, "-- echo sh -c 'paycli send'": 0,
	} {
		got := len(matches(t, "wrap "+command, shell.Options{}, "paycli send"))
		if got != want {
			t.Errorf("%s counts %d times, want %d", command, got, want)
		}
	}
}
