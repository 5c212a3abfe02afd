package request_test

import (
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/word"
)

func TestBadEndpoints(t *testing.T) {
	for _, pattern := range []string{
		"", "POST", "POST /v1/refunds", "POST a.example b.example", "POST a.example/x?y=1",
	} {
		if _, err := request.ParseEndpoint(pattern); err == nil {
			t.Errorf("%q is accepted", pattern)
		}
	}
}

func TestAnEndpointCoversEverySpellingOfItsAddress(t *testing.T) {
	endpoint, err := request.ParseEndpoint("POST pay.example/v1/charges/*/refunds")
	if err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]bool{
		"POST https://pay.example/v1/charges/7/refunds":                true,
		"post https://key@PAY.example.:443/v1//charges/7/%72efunds?a=": true,
		"GET https://pay.example/v1/charges/7/refunds":                 false,
		"POST https://pay.example/v1/charges/7":                        false,
		"POST https://pay.example@other.example/v1/charges/7/refunds":  false,
	} {
		method, url, _ := strings.Cut(line, " ")
		if got := endpoint.Covers(request.Sent(method, url, nil, nil)); got != want {
			t.Errorf("%s: covered is %v, want %v", line, got, want)
		}
	}
}

func TestABodyThatCannotBeReadMayHoldAnyAmount(t *testing.T) {
	for name, c := range map[string]struct {
		encoding, body string
		want           word.State
	}{
		"a form":       {"", "amount=5", word.Known},
		"JSON":         {"", `{"amount":5}`, word.Known},
		"no amount":    {"", `{"other":5}`, word.Absent},
		"two amounts":  {"", "amount=5&amount=6", word.Unknown},
		"compressed":   {"gzip", "amount=5", word.Unknown},
		"too long":     {"", strings.Repeat("[", 8<<20), word.Unknown},
		"too deep":     {"", `{"amount":5,"a":` + strings.Repeat("[", 1<<19), word.Unknown},
		"invalid JSON": {"", `{"amount":5`, word.Unknown},
	} {
		header := map[string][]string{}
		if c.encoding != "" {
			header["Content-Encoding"] = []string{c.encoding}
		}
		got := request.Sent("POST", "https://pay.example/", header, []byte(c.body)).Body.Get("amount")
		if got.State != c.want || got.State == word.Known && got.Text != "5" {
			t.Errorf("%s: got %+v, want the state %v", name, got, c.want)
		}
	}
}
