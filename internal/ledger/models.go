package ledger

import (
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// modelsOf is a prefix. Put in front of an account's name, it names a second account that exists only in the index.
// Each line that has a model is posted there too, with the model in the merchant's place. A line without a model adds
// nothing to it, so the index of a ledger that has no such lines is the same as if models were not indexed at all.
const modelsOf = "models of "

// ModelsOf names the account in which an account's models stand as merchants.
func ModelsOf(account string) string { return modelsOf + account }

// UsageByModel gives what an account used of each model, in the entries that were reserved from one time up to but not
// including another. Its cost grows with the number of models, and not with the number of entries.
func (tx *Tx) UsageByModel(account string, from, until time.Time) map[string]policy.Tally {
	scope, used := Scope{Debit: Debit{Account: modelsOf + account}}, map[string]policy.Tally{}
	m := policy.Meter{From: from.UnixNano(), Until: until.UnixNano(), Each: "merchant"}
	for _, m.Bucket = range tx.Buckets(scope.Account, m.Each) {
		t := tx.Usage(scope, m)
		if t.Calls > 0 {
			used[m.Bucket] = t
		}
	}
	return used
}
