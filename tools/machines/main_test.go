package main

import (
	"strings"
	"testing"
)

func TestOnlyTheNamedRegionIsRead(t *testing.T) {
	for i, text := range []string{
		`// generated at 2026-01-02T03:04:05Z for us-east-1
		"us-west-1": {"a": 9.000000,}, "us-east-1": {"b": 20.000000, "a": 0.500000, "free": 0.000000,}`,
		`// generated at 2026-01-02T03:04:05Z
		p["eastus2"] = map[string]float64{"A": 9.0,}
		p["eastus"] = map[string]float64{"A":   0.5, "B": 20.0,}`,
		"about:\n  generated: Fri Jan  2 03:04:05 2026\ncompute:\n  instance:\n" +
			"    a:\n      cost:\n        asia-east1:\n          hour: 9\n        us-central1:\n          hour: 0.5\n" +
			"    elsewhere:\n      cost:\n        asia-east1:\n          hour: 9\n" +
			"    b:\n      cost:\n        us-central1:\n          hour: 20\n" +
			"  license:\n    c:\n      cost:\n        us-central1:\n          hour: 1\n",
	} {
		s := sources[i]
		want := strings.Join([]string{s.cloud, s.region, "2026-01-02", s.address}, " ") + "\na 0.5\nb 20\n"
		if got, err := s.paragraph(text); got != want {
			t.Errorf("%s: got %q, %v", s.cloud, got, err)
		}
		if _, err := s.paragraph("another file"); err == nil {
			t.Errorf("%s accepts any file", s.cloud)
		}
	}
}
