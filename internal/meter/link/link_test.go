package link_test

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/meter/link"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAProcessIsInsideOnlyItsOwnHomesMeter(t *testing.T) {
	home := t.TempDir()
	t.Setenv(link.HomeVariable, home+string(filepath.Separator)+".")
	t.Setenv(link.AddressVariable, "http://127.0.0.1:1")
	if !link.Inside(home) || link.Inside(t.TempDir()) {
		t.Error("the wrong home is metered")
	}
	if t.Setenv(link.AddressVariable, ""); link.Inside(home) {
		t.Error("a process without an address is metered")
	}
}

func TestWithoutTheProgramNoMeterStarts(t *testing.T) {
	t.Setenv("PATH", "")
	s := link.Session{Home: t.TempDir(), ID: "one"}
	err := s.Ensure(t.Context())
	if s.Folder().Running() || err == nil || !strings.Contains(err.Error(), "needs vaduno-server") {
		t.Errorf("with no meter and no program: %v", err)
	}
}

func TestAProgramOnTheMetersPortCannotAnswerForIt(t *testing.T) {
	t.Parallel()
	other, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = other.Close() }()
	go func() {
		order := make([]byte, 100)
		n, from, _ := other.ReadFrom(order)
		_, _ = other.WriteTo(order[:n], from)
	}()
	folder := link.Folder(t.TempDir())
	lock, err := folder.Occupy(link.Record{Address: other.LocalAddr().String(), Call: "call", Response: "response"})
	must(t, err)
	must(t, lock.Close())
	if folder.Order(t.Context(), link.Done, nil, nil) == nil {
		t.Error("an echo passed for the meter")
	}
}
