package loopback

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

// Network is a played internet, which a program reaches without a proxy.
type Network struct {
	// Address is where every name leads. It is not a loopback address.
	Address string
	// Enter goes in front of a command. The command then finds the names, and runs as user 1000 with no capabilities.
	Enter []string
}

// enter mounts the files of the folder $0 in a mount namespace of its own, and then gives up the right to do so.
const enter = `mount --bind "$0/hosts" /etc/hosts && mount --bind "$0/passwd" /etc/passwd &&
	exec unshare --map-user=1000 --map-group=1000 -- "$@"`

var networks atomic.Uint32

// Internet makes a rig answer on ports 443 and 80 at [providers.Names] and some more names. Each call uses an address
// of its own, so tests may run in parallel. It skips a test that is not isolated.
func Internet(t testing.TB, rig *providers.Rig, more ...string) Network {
	t.Helper()
	Programs(t)
	n := networks.Add(1)
	address := netip.AddrFrom4([4]byte{198, 18, byte(n), byte(1 + n>>8)}) // This range is reserved for tests.
	if err := addAddress(fmt.Sprint("lo:", n), address); err != nil {
		t.Fatal(err)
	}
	if err := rig.Listen(address.String()); err != nil {
		t.Fatal(err)
	}
	hosts := []byte("127.0.0.1 localhost\n")
	for _, name := range slices.Concat(providers.Names, more) {
		hosts = fmt.Appendln(hosts, address, name)
	}
	dir := t.TempDir()
	passwd := fmt.Appendf(nil, "me:x:1000:1000::%s:/bin/sh\n", dir)
	for name, content := range map[string][]byte{"hosts": hosts, "passwd": passwd} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Network{address.String(), []string{"unshare", "--map-root-user", "--mount", "sh", "-c", enter, dir}}
}
