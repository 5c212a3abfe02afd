package launch

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
)

// PasswordOf gives the meter's password for a client that cannot send it, as Java's cannot. It finds the process that
// connected from one port of this machine to another, and reads the password from its environment, which only a process
// under the meter has. It needs Linux's /proc, and otherwise gives "".
func PasswordOf(client, meter netip.AddrPort) string {
	socket := socketOf(client, meter)
	if socket == "" {
		return ""
	}
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		dir := filepath.Join("/proc", process.Name())
		environ, _ := os.ReadFile(filepath.Join(dir, "environ"))
		_, address, _ := strings.Cut("\x00"+string(environ), "\x00"+meterctl.AddressVariable+"=")
		address, _, _ = strings.Cut(address, "\x00")
		u, err := url.Parse(address)
		if err == nil && u.Host == meter.String() && holds(dir, socket) {
			password, _ := u.User.Password()
			return password
		}
	}
	return ""
}

// socketOf gives the name that /proc has for the client's end of a connection between two IPv4 addresses.
func socketOf(client, meter netip.AddrPort) string {
	spell := func(a netip.AddrPort) string {
		ip := a.Addr().As16()
		return fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(ip[12:]), a.Port())
	}
	const local, remote, inode = 1, 2, 9
	from, to := spell(client), spell(meter)
	for _, name := range []string{"/proc/self/net/tcp6", "/proc/self/net/tcp"} {
		table, _ := os.ReadFile(name)
		for row := range strings.Lines(string(table)) {
			f := strings.Fields(row)
			isOpen := len(f) > inode && f[inode] != "0"
			if isOpen && strings.HasSuffix(f[local], from) && strings.HasSuffix(f[remote], to) {
				return "socket:[" + f[inode] + "]"
			}
		}
	}
	return ""
}

func holds(process, socket string) bool {
	files, _ := os.ReadDir(filepath.Join(process, "fd"))
	for _, file := range files {
		target, _ := os.Readlink(filepath.Join(process, "fd", file.Name()))
		if target == socket {
			return true
		}
	}
	return false
}
