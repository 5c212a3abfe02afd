package meterctl_test

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAProcessIsInsideOnlyItsOwnHomesMeter(t *testing.T) {
	home := t.TempDir()
	t.Setenv(meterctl.HomeVariable, home+string(filepath.Separator)+".")
	t.Setenv(meterctl.AddressVariable, "http://127.0.0.1:1")
	if !meterctl.Inside(home) || meterctl.Inside(t.TempDir()) {
		t.Error("the wrong home is metered")
	}
	t.Setenv(meterctl.AddressVariable, "")
	if meterctl.Inside(home) {
		t.Error("a process without an address is metered")
	}
}

func TestWithoutTheProgramNoMeterStarts(t *testing.T) {
	t.Setenv("PATH", "")
	s := meterctl.Session{Home: t.TempDir(), ID: "one"}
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
	folder := meterctl.Folder(t.TempDir())
	lock, err := folder.Occupy(meterctl.Record{Address: other.LocalAddr().String(), Call: "call", Response: "response"})
	must(t, err)
	must(t, lock.Close())
	if folder.Order(t.Context(), meterctl.Done, nil, nil) == nil {
		t.Error("an echo passed for the meter")
	}
}
