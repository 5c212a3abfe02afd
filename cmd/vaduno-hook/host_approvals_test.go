package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/testkit/build"
	"github.com/vaduno/vaduno-hook/internal/testkit/hosttest"
)

func TestRealHostQueuesWhatNobodyCanAnswer(t *testing.T) {
	hosttest.New(t) // Skips before anything is built.
	bin := build.Dir(t, build.Hook, build.Shop)
	s := newShopper(t, bin)
	s.Env = append(s.Env, "VADUNO_HOME="+s.home)
	s.Exec("sed", "-i.bak", `s/^per_transaction.*/ask_above = "8.00"/`, "vaduno.toml")
	s.install()

	denial := s.session(shopAllowed, buyCredits("asked", 900))[0]
	s.wantError(denial, "vaduno-hook wait apr_")
	id := regexp.MustCompile(`apr_\d+`).FindString(denial.Text)
	s.wantEntries()
	if listed := s.vaduno("approvals"); !strings.Contains(listed, `"order":"asked"`) ||
		!strings.Contains(listed, s.Project) {
		t.Errorf("the approval does not show its call:\n%s", listed)
	}

	approve := exec.CommandContext(t.Context(), s.binary, "approve", id)
	approve.Env = s.Env
	go func() {
		for t.Context().Err() == nil {
			if _, err := os.Stat(filepath.Join(s.Project, "waiting")); err == nil {
				_ = approve.Run() // If this fails, so does the wait.
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	}()
	told := s.session(shopAllowed+" Bash", shellCall("touch waiting && bin/vaduno-hook wait "+id+" --for 1m"),
		buyCredits("asked", 900))
	if told[0].IsError || !strings.Contains(told[0].Text, id+" is approved") {
		t.Errorf("wait told the model %+v", told[0])
	}
	s.wantOrders("asked")
	s.wantEntries("executed 9.00")
}
