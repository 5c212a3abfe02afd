package observe

import (
	"fmt"
	"strings"
	"testing"
	"testing/iotest"
)

func TestRead(t *testing.T) {
	const observed = `{"observed_at":"2026-01-02T03:04:05+01:00","payload":{"a":1}}`
	for _, tt := range []struct{ name, in, want string }{
		{"empty", "\n \n", ""},
		{"observed", observed + "\n" + observed, `1 02:04 {"a":1};2 02:04 {"a":1};`},
		{"as Windows saves it", "\ufeff\r\n" + observed + "\r\n\r\n{}\r\n", `2 02:04 {"a":1};4 00:00 {};`},
		{"pretty", "{\n\"a\": 1\n}\n{\n}", "1 00:00 {\n\"a\": 1\n};4 00:00 {\n};"},
		{"a payload with a payload field", `{"hook_event_name":"X","payload":1}`,
			`1 00:00 {"hook_event_name":"X","payload":1};`},
		{"cut off", "{}\n\n{\"a\":\n", "1 00:00 {};f:3: the JSON is cut off"},
		{"garbled", "{}\nnope\n{}\n", "1 00:00 {};f:2: not valid JSON"},
		{"stray comma", "{}\n,{}\n", "1 00:00 {};f:2: not valid JSON"},
		{"list", "\n[{}]", "f:2: not a JSON object"},
		{"bad time", `{"observed_at":"noon","payload":{}}`, "f:1: observed_at is not an RFC 3339 time"},
	} {
		for _, slow := range []bool{false, true} {
			r := iotest.DataErrReader(strings.NewReader(tt.in))
			if slow {
				r = iotest.OneByteReader(r)
			}
			got, failed := "", false
			for record, err := range Read("f", r) {
				failed = err != nil
				if failed {
					got += err.Error()
				} else {
					got += fmt.Sprintf("%d %s %s;", record.Line, record.At.UTC().Format("15:04"), record.Payload)
				}
			}
			if got != tt.want && (!failed || !strings.Contains(tt.want, "f:") || !strings.HasPrefix(got, tt.want)) {
				t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
			}
		}
	}
}
