package secret

import (
	"strings"
	"testing"
)

func TestSecretsInTextAreMasked(t *testing.T) {
	m, filler := NewMasker(), strings.Repeat("a1", 12)
	for line, want := range map[string]string{
		"curl -u sk_test_" + filler + ": -d amount=500":   "curl -u sk_test_MASKED: -d amount=500",
		"curl -u me:hunter2 https://me:hunter2@a.example": "curl -u me:MASKED https://me:MASKED@a.example",
		"DB_PASSWORD='two words' API_KEY=abc; pay -a 5":   "DB_PASSWORD='MASKED' API_KEY=MASKED; pay -a 5",
		`pay --api-key abc --token USDC --secret "$S"`:    `pay --api-key MASKED --token USDC --secret "$S"`,
		`curl -H "Authorization: Bearer ` + filler + `"`:  `curl -H "Authorization: MASKED MASKED"`,
		`{"client_secret": "abc", "max_tokens": 5}`:       `{"client_secret": "MASKED", "max_tokens": 5}`,
		"https://a.example/?access_token=abc&cents=5":     "https://a.example/?access_token=MASKED&cents=5",
		"card 4242 4242 4242 4242, not 4242424242424241":  "card MASKED, not 4242424242424241",
		"-----BEGIN PRIVATE KEY-----\nabc\n-----END":      "-----BEGIN PRIVATE KEY-----\nMASKED-----END",
		"git commit -m 'a task-list-of-many-things'":      "git commit -m 'a task-list-of-many-things'",
	} {
		if got := m.Text(line); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAnExcerptIsShortAndKeepsWhatTellsCallsApart(t *testing.T) {
	long := strings.Repeat("lorem ", 20_000)
	for call, want := range map[string][]string{
		`pay --api-key hunter2 --to ann`:                                         {`pay --api-key MASKED --to ann`},
		`{ "customer": "ann", "cents": 2500, "card": {"cvc": 123} }`:             {`{"customer":"ann","cents":2500,"card":{"cvc":"MASKED"}}`},
		`{"note":"` + long + `","password":["hunter2"],"customer":"ann"}`:        {`{"note":"lorem `, `…","password":["MASKED"],"customer":"ann"}`},
		`{"run":"pay --token \"hunter2\""}`:                                      {`pay --token \"MASKED\"`},
		`{ pay --password hunter2; }`:                                            {`{ pay --password MASKED; }`},
		`{} ; pay --to ann`:                                                      {`{} ; pay --to ann`},
		"echo " + long[:5000] + "; pay --secret hunter2 --to ann":                {"echo lorem", "…", "pay --secret MASKED --to ann"},
		"pay --secret '" + strings.Repeat("hunter2 ", 20_000) + "' --to ann":     {"pay --secret 'MASKED", "…"},
		`{"items":[` + strings.Repeat(`{"token":"hunter2"},`, 20_000) + `null]}`: {`{"items":[{"token":"MASKED"}`, "…"},
	} {
		got := Excerpt(call)
		for _, part := range want {
			if !strings.Contains(got, part) || strings.Contains(got, "hunter2") || len([]rune(got)) > excerptLength {
				t.Errorf("%.60s: want %s, got %s", call, part, got)
			}
		}
	}
}
