package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/goccy/go-json/jsontext"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// TOML gives a grant's policy as it would be written in the config. It converts the policy's JSON,
// whose names are the config's keys, so no field can be forgotten.
func TOML(g budget.Grant, now time.Time) (string, error) {
	var out strings.Builder
	fmt.Fprintln(&out, "#", text.Safe(fmt.Sprintf("%s: %s/%s, issued %s, %s", g.ID, g.Account, g.Name,
		stamp(g.IssuedAt), StandingInWords(g, now))))
	rates := rateClause(g.Policy)
	if rates != "" {
		fmt.Fprintln(&out, "#", rates)
	}
	g.Policy.Rates = policy.Rates{}
	data, err := wire.Encode(g.Policy)
	if err != nil {
		return "", err
	}
	dec := jsontext.NewDecoder(strings.NewReader(string(data)))
	_, _ = dec.ReadToken() // What we have just encoded is well formed.
	for dec.PeekKind() != '}' {
		fmt.Fprintln(&out, member(dec))
	}
	return out.String(), nil
}

func member(dec *jsontext.Decoder) string {
	token, _ := dec.ReadToken()
	key := token.String()
	return key + " = " + value(dec, key)
}

func value(dec *jsontext.Decoder, key string) string {
	token, _ := dec.ReadToken()
	var parts []string
	switch kind := token.Kind(); {
	case kind == '{':
		for dec.PeekKind() != '}' {
			parts = append(parts, member(dec))
		}
		_, _ = dec.ReadToken()
		return "{ " + strings.Join(parts, ", ") + " }"
	case kind == '[':
		for dec.PeekKind() != ']' {
			parts = append(parts, value(dec, key))
		}
		_, _ = dec.ReadToken()
		return "[" + strings.Join(parts, ", ") + "]"
	case kind == '"' && !strings.HasSuffix(key, "from") && !strings.HasSuffix(key, "until"):
		return text.TOML(token.String())
	}
	return token.String()
}

func stamp(t time.Time) string { return t.Format(time.RFC3339) }
