package wire_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

func TestADecodingErrorIsASentenceForPeople(t *testing.T) {
	type body struct {
		Amount  *policy.Amount  `json:"amount"`
		Intents []policy.Intent `json:"intents"`
		At      time.Time       `json:"at"`
		Calls   int             `json:"calls"`
		All     bool            `json:"all"`
	}
	for input, want := range map[string]string{
		`{"amount":"12,50"}`:            `the field "amount" is wrong: "12,50" is not a number: write digits and a point, as in 1250.50`,
		`{"intents":[{"amount":"-1"}]}`: `the field "intents/0/amount" is wrong: -1 is negative`,
		`{"amount":5}`:                  `the field "amount" must be text in double quotes`,
		`{"amuont":"5"}`:                `the field "amuont" is not known`,
		`{"all":true,"all":true}`:       `the field "all" is given twice`,
		`{"at":"noon"}`:                 `the field "at" must be a time such as "2026-01-31T09:00:00Z"`,
		`{"calls":1.5}`:                 `the field "calls" must be a whole number that is not too large, without quotes`,
		`{"all":"yes"}`:                 `the field "all" must be true or false`,
		`{"intents":{}}`:                `the field "intents" must be a list in [ ]`,
		`[]`:                            `it must be an object in { }`,
		`{"all":`:                       `it is cut off: its JSON does not end`,
		`amount=5`:                      `it is not valid JSON at byte 0: invalid character 'a' at start of value`,
	} {
		if got := fmt.Sprint(wire.DecodeStrict([]byte(input), new(body))); got != want {
			t.Errorf("%s gives %s, want %s", input, got, want)
		}
	}
}
