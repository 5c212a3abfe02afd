//go:build linux

package vaduno_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit"
)

// user is a shell with a scratch HOME, and nothing of the caller's environment but where Go keeps its files.
type user struct {
	t    *testing.T
	home string
	env  []string
}

// newUser has no C compiler and trims paths, as a release build does. A clone then reuses the packages that the
// release compiled, wherever it lies. The tests run in turn, since side by side each would compile them all.
func newUser(t *testing.T) user {
	u := user{t: t, home: t.TempDir()}
	u.env = []string{"HOME=" + u.home, "GOBIN=" + u.home + "/bin", "GOTELEMETRY=off", "CGO_ENABLED=0", "GOFLAGS=-trimpath"}
	names := []string{"GOROOT", "GOCACHE", "GOMODCACHE", "GOPROXY", "GOTOOLCHAIN"}
	out, err := exec.Command("go", append([]string{"env"}, names...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	values := strings.Split(string(out), "\n")
	for i, name := range names {
		u.env = append(u.env, name+"="+values[i])
	}
	u.env = append(u.env, "PATH="+u.home+"/bin:"+values[0]+"/bin:/usr/bin:/bin:/usr/sbin:/sbin")
	u.sh(u.home, "mkdir bin; ln -s /bin/false bin/claude") // It hides the machine's own, which no test may run.
	return u
}

func (u user) sh(dir, script string, want ...string) {
	u.t.Helper()
	cmd := exec.Command("bash", "-euc", script)
	cmd.Dir, cmd.Env = dir, u.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s\n%v\n%s", script, err, out)
	}
	for _, part := range want {
		if !strings.Contains(string(out), part) {
			u.t.Fatalf("%s\nwant %q in:\n%s", script, part, out)
		}
	}
}

// worksAnywhere runs an installed hook outside the checkout.
func (u user) worksAnywhere(version string) {
	u.t.Helper()
	u.sh(u.home, `vaduno-hook --version; vaduno-server --version; vaduno-hook demo; vaduno-hook init; cat .claude/settings.json`,
		"vaduno-hook version "+version, "vaduno-server version "+version, "BUDGET_EXCEEDED", u.home+"/bin/vaduno-hook")
	u.sh(u.home, `eval "$(vaduno-hook completion bash)"
		for line in 'unf' 'grant rev' 'grant show --a'; do
			COMP_WORDS=(vaduno-hook $line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _vaduno_hook; echo "${COMPREPLY[@]}"
		done`, "unfreeze\nrevoke\n--as\n")
}

func TestInstallFromTheArchiveAndThePackage(t *testing.T) {
	if _, err := exec.LookPath("dpkg-deb"); err != nil {
		testkit.Skip(t, "needs dpkg-deb")
	}
	u := newUser(t)
	u.sh(".", "go run ./tools/release -out ~/dist -platforms linux/"+runtime.GOARCH+" v1.2.3")
	u.sh(filepath.Join(u.home, "dist"), `sha256sum -c SHA256SUMS; tar -xzf *.tar.gz -C ~/bin
		dpkg-deb --field *.deb Version; dpkg-deb --extract *.deb root; cmp root/usr/bin/vaduno-hook ~/bin/vaduno-hook`, "1.2.3\n")
	u.worksAnywhere("1.2.3")
}

// The README's blocks run in order, in a clone: its commands in a shell, and its config as the home's.
func TestTheReadmeFromAClone(t *testing.T) {
	if _, err := os.Stat(".git"); err != nil {
		testkit.Skip(t, "needs a git checkout to clone")
	}
	u := newUser(t)
	clone := filepath.Join(u.home, "clone")
	u.sh(".", `git -c safe.directory='*' clone --quiet "file://$PWD" ~/clone`)
	for _, block := range regexp.MustCompile("(?s)```(sh|toml)\n(.*?)```").FindAllStringSubmatch(readAll(t, "README.md")["README.md"], -1) {
		if block[1] == "toml" {
			u.sh(u.home, "cat > .vaduno/vaduno.toml <<'END'\n"+block[2]+"END")
			continue
		}
		for line := range strings.Lines(block[2]) {
			switch code := regexp.MustCompile(`# .*?([A-Z_]{9,})`).FindStringSubmatch(line); {
			case strings.HasPrefix(line, "go test"): // That is what is running now.
			case strings.HasPrefix(line, "vaduno-server"):
				u.sh(clone, `coproc { exec vaduno-server --listen 127.0.0.1:0; }; read -r link <&"${COPROC[0]}"; kill $COPROC_PID; echo "$link"`, "/#token=")
			case strings.HasPrefix(line, "vaduno-hook doctor"):
				u.sh(clone, "vaduno-hook doctor --managed-settings ~/managed.json")
			case code != nil:
				u.sh(clone, line, code[1])
			default:
				u.sh(clone, line)
			}
		}
	}
	u.sh(clone, "bin/vaduno-hook demo", "402 Payment Required: vaduno: BUDGET_EXCEEDED")
	u.sh(u.home, "rm -rf clone")
	u.worksAnywhere("")
}
