package ledger

import (
	"time"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// Raise adds an amount to every money limit of an account, until it expires or is ended.
type Raise struct {
	ID      string        `json:"id"`
	Account string        `json:"account"`
	Amount  policy.Amount `json:"amount"`
	// PerTransaction, if set, takes the place of each lower cap that the account has on one payment.
	PerTransaction policy.Amount `json:"per_transaction,omitzero"`
	// Currency is empty if the account had none yet. The amounts are then in the currency of its first payment, as its
	// caps are.
	Currency string    `json:"currency,omitzero"`
	Reason   string    `json:"reason,omitzero"`
	At       time.Time `json:"at"`
	By       string    `json:"by,omitzero"`
	Expires  time.Time `json:"expires"`
	Ended    bool      `json:"ended,omitzero"`
}

func (r *Raise) indexRows() []indexRow {
	n := ordered(number(r.ID))
	if r.Ended {
		return []indexRow{{key: keyRaise + n}}
	}
	return []indexRow{{key: keyRaise + n}, {key: keyRaised + name(r.Account) + ordered(instantOf(r.Expires)) + n}}
}

func raiseOf(e *Event) *Raise { return e.Raise }

// Raise finds a raise by its id.
func (tx *Tx) Raise(id string) (Raise, bool) {
	r, _ := copyOf(tx.at(keyRaise + ordered(number(id))).Raise)
	return r, r.ID == id && id != ""
}

// Raises gives every raise, oldest first.
func (tx *Tx) Raises() []Raise { return collect(tx, keyRaise, "", raiseOf) }

// ActiveRaises gives the raises of an account that have neither ended nor expired, soonest to expire first.
func (tx *Tx) ActiveRaises(account string, now time.Time) []Raise {
	return collect(tx, keyRaised+name(account), ordered(instantOf(now)+1), raiseOf)
}
