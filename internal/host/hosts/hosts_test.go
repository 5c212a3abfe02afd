package hosts

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func TestEveryHostDeniesWhatItCannotReadInItsOwnDialect(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for _, h := range Installable() {
		target := host.Target{
			File: filepath.Join(t.TempDir(), "settings"), ManagedFile: filepath.Join(t.TempDir(), "none"),
			Program: "no-such-host",
		}
		registration := func(string) (host.Registration, error) {
			return host.Registration{Binary: "/bin/vaduno-hook", Home: t.TempDir()}, nil
		}
		if _, err := h.Installer.Register(t.Context(), target, registration); err != nil {
			t.Fatal(err)
		}
		var stdout bytes.Buffer
		e, err := Answering(h).Decode([]byte("{"))
		Answering(h).Encode(e, host.Answer{Decision: new(budget.DeniedBy(policy.PayloadInvalid, err))}, &stdout,
			io.Discard)
		reason := ""
		h.Installer.Diagnose(t.Context(), target, func(hook host.Hook) host.Findings {
			reason = hook.Denial(stdout.Bytes())
			return nil
		})
		if !strings.Contains(reason, "PAYLOAD_INVALID") {
			t.Errorf("%s would not take this for a denial: %s", h.Name, &stdout)
		}
	}
}
