package loopback

import (
	"net"
	"os/exec"
	"path/filepath"
	"testing"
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
