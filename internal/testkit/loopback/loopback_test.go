package loopback

import (
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

func TestMain(m *testing.M) { Main(m) }

func TestOnlyLoopbackIsUp(t *testing.T) {
	if _, err := exec.LookPath(filepath.Join(Programs(t), "vaduno-server")); err != nil {
		t.Error(err)
	}
	interfaces, err := net.Interfaces()
	if err != nil || len(interfaces) == 0 {
		t.Fatalf("found %v: %v", interfaces, err)
	}
	for _, i := range interfaces {
		if up := i.Flags&net.FlagUp != 0; up != (i.Name == "lo") {
			t.Errorf("%s has the flags %v", i.Name, i.Flags)
		}
	}
}

func TestAnOrdinaryUserReachesTheProvidersByName(t *testing.T) {
	rig, err := providers.Start(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer rig.Close()
	const script = `id -u; grep CapEff /proc/self/status; curl -sS https://api.openai.com/v1/models`
	argv := slices.Concat(Internet(t, rig).Enter, []string{"env", "-i"}, rig.Trust(), []string{"sh", "-ec", script})
	out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil || !strings.HasPrefix(string(out), "1000\nCapEff:\t0000000000000000\n{") {
		t.Errorf("it ended with %v and printed\n%s", err, out)
	}
}
