package budget

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// These bound the list of changes in an edit's journal row. Nothing is lost, since the grants' rows hold whole
// policies.
const (
	mostChanges  = 100
	longestValue = 300
)

// JournalEdit writes an edit of the policies to the journal now, rather than with the next payment.
// It writes nothing, and keeps no payment waiting, unless they have changed.
func (g *Guard) JournalEdit(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	edited, err := look(ctx, g, func(w *work) bool { return w.edited })
	if edited {
		err = g.CatchUp(ctx)
	}
	return err
}

// keys maps the dotted keys of a part of the config to their values in words.
type keys map[string]string

// keysOf lists a record's values by their names in JSON, which are the same as the config's keys.
func keysOf(record any) keys {
	all := keys{}
	data, _ := wire.EncodeRecord(record) // Policies always encode.
	all.add("", data)
	return all
}

func (k keys) add(key string, value []byte) {
	var members map[string]wire.Raw
	var list []string
	var word string
	switch {
	case wire.Decode(value, &members) == nil:
		for name, member := range members {
			k.add(strings.TrimPrefix(key+"."+name, "."), member)
		}
	case wire.Decode(value, &list) == nil:
		k[key] = "[" + strings.Join(list, ", ") + "]"
	case wire.Decode(value, &word) == nil:
		k[key] = word
	default:
		k[key] = string(value)
	}
}

func keysOfPolicy(p policy.Policy) keys {
	var limits []string
	for _, l := range p.Limits {
		limits = append(limits, l.Describe(p.Currency))
	}
	p.Limits, p.Rates = nil, policy.Rates{}
	all := keysOf(&p)
	if limits != nil {
		all["limits"] = strings.Join(limits, " and ")
	}
	return all
}

// keysOfSettings lists what the policies share. It is nil if the config sets none of it.
func keysOfSettings(set policy.Set) keys {
	set.Root, set.Workspaces, set.Agents, set.Subagents, set.Revision = policy.Policy{}, nil, nil, nil, ""
	all := keysOf(&set)
	if set.Breaker != nil {
		all["breaker"] = "on"
	}
	if len(all) == 0 {
		return nil
	}
	return all
}

// edit is what one edit of the config changed.
type edit []ledger.Change

func (e *edit) compare(account string, before, after keys) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.Sort(names)
	for _, key := range slices.Compact(names) {
		if before[key] != after[key] {
			*e = append(*e, ledger.Change{
				Account: account, Key: key, From: text.Clip(before[key], longestValue),
				To: text.Clip(after[key], longestValue),
			})
		}
	}
}

func (e edit) event(state *ledger.State) Event {
	event := Event{Ledger: state}
	if len(e) > 0 {
		event.Changes = e[:min(len(e), mostChanges)]
	}
	if len(e) > mostChanges {
		event.Note = fmt.Sprintf("only the first %d changes are listed, and the grants before this row hold the rest",
			mostChanges)
	}
	return event
}
