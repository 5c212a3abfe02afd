package config

import (
	"reflect"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

func TestTermsAddALimitAndReplaceTheRest(t *testing.T) {
	read := func(source string) policy.Policy {
		p, err := ParsePolicy("grant.toml", []byte(source))
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	base := read("currency = 'EUR'\nper_transaction = 9\nask_above = 8\nlimits = [{ calls = 3, per = '1h' }]\n" +
		"merchants = { allow = ['a'], deny = ['b'] }")
	want := read("currency = 'EUR'\nper_transaction = 0\nask_above = 8\nlimits = [{ calls = 3, per = '1h' }, " +
		"{ amount = 8, per = 'total' }]\n" +
		"merchants = { allow = ['c'], deny = ['b'] }\nvalid_until = 2030-01-01T01:00:00Z")
	now := time.Date(2030, 1, 1, 0, 0, 0, 5, time.UTC)
	terms := Terms{
		Amount: base.AskAbove, PerTransaction: new(policy.Amount), Merchants: []string{"c"},
		For: policy.Span(time.Hour),
	}
	got := terms.Over(base, now)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	unchanged := (Terms{}).Over(base, now)
	if !reflect.DeepEqual(unchanged, base) {
		t.Errorf("no terms changed the policy to %+v", unchanged)
	}
}
