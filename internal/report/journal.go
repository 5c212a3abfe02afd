package report

import (
	"fmt"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// Event describes one row of the journal on one line.
func Event(e budget.Event) string {
	var what, by string
	switch {
	case e.Entry != nil:
		what = e.Entry.ID + " " + Entry(*e.Entry)
	case e.Denial != nil:
		what = string(e.Denial.Code) + " " + Intents(e.Denial.Intents)
	case e.Grant != nil:
		what = e.Grant.ID + " " + Grant(*e.Grant)
	case e.Account != nil:
		what = strings.TrimSpace(e.Account.Name + " " + e.Account.Pinned)
	case e.Approval != nil:
		what = e.Approval.ID + " " + Intents(e.Approval.Intents)
	case e.Envelope != nil:
		what = e.Envelope.ID + " " + e.Envelope.Amount.In(e.Envelope.Currency) + " on " + e.Envelope.Account
	case e.Raise != nil && e.Raise.Ended:
		what = e.Raise.ID + " on " + e.Raise.Account
	case e.Raise != nil:
		what = e.Raise.ID + " " + Raise(*e.Raise)
	case len(e.Changes) > 0:
		what = strings.Join(each(e.Changes, change), "; ")
	case e.Run != nil:
		what = runEvent(e)
	case e.Claim != nil:
		what = e.Claim.Name + " for " + e.Claim.Holder
	case e.Circuit != nil:
		what = fmt.Sprintf("%s, %d failures", e.Circuit.Service, e.Circuit.Failures)
	}
	if e.By != "" {
		by = "by " + e.By
	}
	return strings.TrimRight(fmt.Sprintf("%5d  %s  %-18s  %s", e.Seq, Clock(e.At), e.Kind,
		join("; ", what, e.Note, by)), " ")
}

// change describes one part of an edit of the config, as in "policy per_transaction: from 10.00 to 25.00".
func change(c ledger.Change) string {
	switch key := join(" ", c.Account, c.Key); {
	case c.Key == "account":
		return c.Account + " " + c.To
	case c.From == "":
		return key + ": set to " + c.To
	case c.To == "":
		return key + ": no longer " + c.From
	default:
		return key + ": from " + c.From + " to " + c.To
	}
}
