package protect

import (
	"os"
	"os/exec"
	"testing"
)

func TestARestoreIsJudgedByWhatGitHolds(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	m := newMachine(t)
	const file = "project/.claude/settings.json"
	git := func(args ...string) {
		t.Helper()
		if out, err := exec.Command("git", append([]string{
			"-C", m.Project, "-c", "user.name=a", "-c", "user.email=a@example.com",
		}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	commit := func(tag string) {
		git("add", ".claude")
		git("commit", "--allow-empty", "-m", tag)
		git("tag", tag)
	}
	want := func(denied bool, lines ...string) {
		t.Helper()
		for _, line := range lines {
			m.want(denied, m.call("Bash", object{"command": line}))
		}
	}
	git("init")
	want(false, "git restore .claude/settings.json", "git checkout HEAD -- .claude/settings.json")
	git("commit", "--allow-empty", "-m", "empty")
	git("tag", "empty")
	m.write(file, `{"disableAllHooks": true}`)
	commit("off")
	m.write(file, `{"model": "x"}`)
	commit("plain")
	m.write(file, `{"model": "y"}`)
	want(false, "git restore .claude/settings.json", "git checkout -- .claude/settings.json",
		"git checkout plain .claude/settings.json",
		"git diff && npm test; git restore -SW .claude", "git -C .claude checkout HEAD -- settings.json",
		"git restore -s empty .claude/settings.json",
		"git checkout .", "git checkout off -- a.txt")
	want(true, "git checkout off -- .claude/settings.json", "git checkout off .claude/settings.json",
		"git restore --source=HEAD~1 .claude",
		"git restore -s off .", `git checkout "$REV" -- .claude/settings.json`,
		"git reset off; git restore .claude/settings.json",
		"GIT_DIR=../other git restore .claude/settings.json", "git checkout -p off .claude/settings.json")

	m.register(file)
	want(true, "git restore .claude/settings.json", "git checkout .", "git restore -s empty .claude/settings.json")
	want(true, "git stash", "git reset --hard", "cd /tmp && git -C "+m.Project+" stash push -m wip")
	want(false, "git stash list", "git stash push -- a.txt", "git reset HEAD~1", "git clean -fd")
	git("rm", "--cached", "-q", "--force", ".claude/settings.json")
	want(true, "git clean -fd", "git stash -u")
	want(false, "git clean -nd", "git clean -fd build")
	m.write("project/.gitignore", ".claude")
	want(false, "git clean -fd")
	want(true, "git clean -fdx")
	m.write("project/.gitignore", "")
	commit("ours")
	want(false, "git stash -u", "git fetch && git reset --hard ours", "git clean -fdx")
	want(true, "git reset --hard plain")
	want(false, "git restore .claude/settings.json", "git checkout ours .", "git checkout empty -- .")

	// The repository's config must not get a program run.
	git("config", "core.fsmonitor", "touch "+m.user+"/ran")
	want(false, "git restore .claude/settings.json")
	if _, err := os.Stat(m.user + "/ran"); err == nil {
		t.Error("the check ran the repository's fsmonitor")
	}
}
