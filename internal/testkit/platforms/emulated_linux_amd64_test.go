package platforms

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit"
	"github.com/vaduno/vaduno-hook/internal/testkit/build"
	"github.com/vaduno/vaduno-hook/internal/testkit/loopback"
)

func need(t *testing.T, programs ...string) {
	loopback.Programs(t)
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testkit.Skip(t, "needs %s", program)
		}
	}
}

// withQemu has the kernel start every arm64 program with qemu, since the hook starts vaduno-server and itself. The
// setting belongs to a new user namespace, so the machine's own is not changed. That takes Linux 6.7.
const withQemu = `cd /proc/sys/fs && mount -t binfmt_misc none binfmt_misc &&
	printf %s ':arm64:M:18:\xb7\x00::/usr/bin/qemu-aarch64:' >binfmt_misc/register && cd && exec "$@"`

func TestArm64UnderQemu(t *testing.T) {
	need(t, "/usr/bin/qemu-aarch64", "unshare")
	enter := []string{"unshare", "--map-root-user", "--mount", "sh", "-c", withQemu, "sh"}
	if out, err := exec.Command(enter[0], append(enter[1:], "true")...).CombinedOutput(); err != nil {
		testkit.Skip(t, "needs binfmt_misc in a user namespace: %v: %s", err, out)
	}
	archive, m := build.Released(t, "*_linux_arm64.tar.gz"), newMachine(t)
	m.exec([]string{"tar", "-xzf", archive, "--one-top-level=bin"}, "", 0)
	m.hook = slices.Concat(enter, []string{filepath.Join(m.dir, "bin", "vaduno-hook")})
	m.firstSteps("the catch cannot be had here")
}

func TestWindowsUnderWine(t *testing.T) {
	const compiler = "x86_64-w64-mingw32-gcc"
	need(t, "wine", "wineserver", compiler, "bsdtar")
	standIn, err := filepath.Abs("testdata/prng.c")
	if err != nil {
		t.Fatal(err)
	}
	archive, m := build.Released(t, "*_windows_amd64.zip"), newMachine(t)
	prefix := filepath.Join(m.dir, "wine")
	// The overrides keep Wine from offering to download .NET and a browser.
	m.env = append(m.env, "WINEPREFIX="+prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=", "TMPDIR="+m.dir)
	m.exec([]string{"mkdir", prefix}, "", 0)
	m.exec([]string{"wineserver", "--persistent"}, "", 0) // It serves this prefix alone.
	t.Cleanup(func() { m.exec([]string{"sh", "-c", "wineserver --kill; wineserver --wait"}, "", 0) })
	m.exec([]string{"wine", "wineboot", "--init"}, "", 0)
	library := prefix + "/drive_c/windows/system32/bcryptprimitives.dll"
	m.exec([]string{compiler, "-shared", "-o", library, standIn}, "", 0)
	m.exec([]string{"bsdtar", "-xf", archive, "-C", prefix + "/drive_c/Program Files"}, "", 0)
	m.hook, m.script = []string{"wine", `C:\Program Files\vaduno-hook.exe`}, windowsScript
	m.firstSteps()
}
