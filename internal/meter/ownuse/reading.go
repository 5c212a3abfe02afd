package ownuse

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
)

const (
	// keptReplies is how many replies are remembered by id. Older ones are told by their time.
	keptReplies = 128
	// tailSize is how much of a transcript's past is searched for the session's totals.
	tailSize = 256 << 10
)

// reading is how far a transcript has been read, and what keeps a reply from counting twice.
type reading struct {
	// Offsets is keyed by the names of the files.
	Offsets map[string]int64 `json:"offsets"`
	// Since is the time up to which replies no longer count. A fork copies its parent's rows, with their times.
	Since   time.Time         `json:"since,omitzero"`
	Replies map[string]*reply `json:"replies"`
	// Counted is, for each model, the part of the session's totals that needs no booking: what was used before the
	// reading began, and the replies since. Whole says that this is complete, so that the rest may be booked.
	Counted map[string]price.Usage `json:"counted"`
	Whole   bool                   `json:"whole,omitzero"`
	// Model is that of the latest reply.
	Model string `json:"model,omitzero"`
	// Advance is what has been booked for requests whose usage only the session's totals will tell.
	Advance price.Cost `json:"advance,omitzero"`
}

// reply is what has been counted of one reply.
type reply struct {
	At     time.Time         `json:"at"`
	Calls  []string          `json:"calls,omitzero"`
	Models map[string]amount `json:"models"`
}

type amount struct {
	Usage price.Usage `json:"usage"`
	Cost  price.Cost  `json:"cost"`
}

// charge is a cost that is still to be booked. calls is zero for more of a reply that was counted before.
type charge struct {
	price.Item
	calls int64
}

// beginReading starts at the beginning of a new session's transcript, and at the end of any other.
func beginReading(source host.OwnUse, book *price.Book, order host.UseOrder) (reading, error) {
	r := reading{Offsets: map[string]int64{}, Replies: map[string]*reply{}, Counted: map[string]price.Usage{}}
	files := source.Files(order.Transcript)
	if order.FromBeginning || order.Moment == host.AtFreshStart && len(files) == 0 {
		r.Whole = true
		return r, nil
	}
	r.Since = time.Now()
	for _, path := range files {
		info, err := os.Stat(path)
		if err != nil {
			return r, err
		}
		r.Offsets[filepath.Base(path)] = info.Size()
	}
	var last host.Row
	from := max(r.Offsets[filepath.Base(order.Transcript)]-tailSize, 0)
	_, err := readRows(source, order.Transcript, from, func(row host.Row) {
		last = row
		if row.Reply != "" && !row.Least {
			r.Model = row.Uses[0].Model
		}
	})
	if last.Reply == "" && last.Uses != nil {
		r.addTotals(book, last)
	}
	return r, err
}

// readRows visits the rows with usage among the whole lines after an offset, and gives the offset that it reached.
func readRows(source host.OwnUse, path string, offset int64, visit func(host.Row)) (int64, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return offset, nil
	} else if err != nil {
		return offset, err
	}
	defer func() { _ = f.Close() }()
	if _, err := f.Seek(offset, io.SeekStart); err != nil {
		return offset, err
	}
	for lines := bufio.NewReader(f); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return offset, nil
		} else if err != nil {
			return offset, err
		}
		offset += int64(len(line))
		row := source.Row(line)
		if row.Uses != nil {
			visit(row)
		}
	}
}

// advance reads what the files have gained, and gives what that costs. With an error it gives what it read before.
func (r *reading) advance(source host.OwnUse, book *price.Book, files []string) (charges []charge, err error) {
	var totals host.Row
	for _, path := range files {
		name := filepath.Base(path)
		info, statErr := os.Stat(path)
		if statErr != nil || info.Size() == r.Offsets[name] {
			continue
		}
		if info.Size() < r.Offsets[name] { // The host has rewritten the file.
			r.Offsets[name] = 0
		}
		r.Offsets[name], err = readRows(source, path, r.Offsets[name], func(row host.Row) {
			switch {
			case row.Reply == "":
				totals = row
			case row.Least:
				charges = append(charges, r.addLeast(book, row)...)
			default:
				charges = append(charges, r.addReply(book, row)...)
			}
		})
		if err != nil {
			return charges, err
		}
	}
	if totals.Uses != nil { // They include the subagents' replies, so those are counted first.
		charges = append(charges, r.addTotals(book, totals)...)
	}
	r.forgetOld()
	return charges, nil
}

// addReply gives what a row adds to the earlier rows of its reply.
func (r *reading) addReply(book *price.Book, row host.Row) (charges []charge) {
	known, calls := r.Replies[row.Reply], int64(0)
	if known == nil {
		if !row.At.IsZero() && !row.At.After(r.Since) {
			return nil
		}
		known = &reply{Models: map[string]amount{}}
		r.Replies[row.Reply] = known
	}
	if len(known.Models) == 0 {
		calls = 1
	}
	if row.At.After(known.At) {
		known.At = row.At
	}
	known.Calls = append(known.Calls, row.Calls...)
	for model, item := range priced(book, row.Uses) {
		r.Model = item.Model
		before := known.Models[model]
		if item.Cost <= before.Cost {
			continue
		}
		known.Models[model] = amount{item.Usage, item.Cost}
		item.Usage, item.Cost = beyond(item.Usage, before.Usage), item.Cost-before.Cost
		r.Counted[model] = sum(r.Counted[model], item.Usage)
		charges = append(charges, charge{item, calls})
		calls = 0
	}
	return charges
}

// addLeast gives an advance on a request whose usage is not known yet, so that it counts against the caps meanwhile.
func (r *reading) addLeast(book *price.Book, row host.Row) (charges []charge) {
	if r.Replies[row.Reply] != nil || !row.At.After(r.Since) || r.Model == "" {
		return nil
	}
	r.Replies[row.Reply] = &reply{At: row.At}
	row.Uses[0].Model = r.Model
	for _, item := range priced(book, row.Uses) {
		item.Usage, item.Exact = price.Usage{}, false // The totals bring the tokens.
		r.Advance = r.Advance.Plus(item.Cost)
		charges = append(charges, charge{Item: item})
	}
	return charges
}

// addTotals gives the cost of what the totals hold beyond the replies and the advance.
func (r *reading) addTotals(book *price.Book, row host.Row) (charges []charge) {
	totals := priced(book, row.Uses)
	for model := range r.Counted {
		_, listed := totals[model]
		r.Whole = r.Whole && listed // Under another name, that model's replies would count again.
	}
	for model, item := range totals {
		item.Usage = beyond(item.Usage, r.Counted[model])
		r.Counted[model] = sum(r.Counted[model], item.Usage)
		if r.Whole && item.Usage != (price.Usage{}) {
			// These may be many requests. Their prompts are taken to be no longer than a reply's.
			item.Prompt = min(item.Usage[price.Input], r.longestPrompt())
			rates := book.Price(item.Provider, item.Model)
			item.Cost, item.Exact = rates.CostOfSum(&item.Usage, item.Prompt, item.Mode, time.Now())
			paid := min(item.Cost, r.Advance)
			item.Cost, r.Advance = item.Cost-paid, r.Advance-paid
			charges = append(charges, charge{Item: item})
		}
	}
	r.Whole, r.Advance = true, 0
	return charges
}

func (r *reading) longestPrompt() (tokens int64) {
	for _, known := range r.Replies {
		for _, counted := range known.Models {
			tokens = max(tokens, counted.Usage[price.Input])
		}
	}
	return tokens
}

func (r *reading) forgetOld() {
	if len(r.Replies) <= 2*keptReplies {
		return
	}
	byTime := func(a, b string) int { return r.Replies[a].At.Compare(r.Replies[b].At) }
	ids := slices.SortedFunc(maps.Keys(r.Replies), byTime)
	for _, id := range ids[:len(ids)-keptReplies] {
		at := r.Replies[id].At
		if at.After(r.Since) {
			r.Since = at
		}
		delete(r.Replies, id)
	}
}

// hasCall reports whether the reply that made a call has been read.
func (r *reading) hasCall(id string) bool {
	for _, known := range r.Replies {
		if slices.Contains(known.Calls, id) {
			return true
		}
	}
	return false
}

// priced sums some uses by the row of the price table that their models have.
func priced(book *price.Book, uses []host.Use) map[string]price.Item {
	items := map[string]price.Item{}
	for _, u := range uses {
		next := price.Item{
			Provider: u.Provider, Model: u.Model, Prompt: u.Input,
			Mode: price.Mode{Tier: price.TierOf(u.Speed), Region: price.RegionOf(u.Region)},
			Usage: beyond(price.Usage{
				price.Input: u.Input, price.CacheRead: u.CacheRead, price.CacheWrite: u.CacheWrite,
				price.CacheWrite1h: u.CacheWrite1h, price.Output: u.Output, price.WebSearches: u.Searches,
			}, price.Usage{}),
		}
		if next.Usage == (price.Usage{}) { // The host writes its own errors as replies.
			continue
		}
		model := book.Price(u.Provider, u.Model)
		next.Cost, next.Exact = model.Cost(&next.Usage, next.Mode, time.Now())
		key := cmp.Or(model.ID, u.Model)
		earlier, found := items[key]
		if found {
			next = merged(earlier, next)
		}
		items[key] = next
	}
	return items
}

func merged(a, b price.Item) price.Item {
	a.Usage, a.Cost = sum(a.Usage, b.Usage), a.Cost.Plus(b.Cost)
	a.Prompt, a.Exact = max(a.Prompt, b.Prompt), a.Exact && b.Exact
	return a
}

func sum(a, b price.Usage) price.Usage {
	for unit, n := range b {
		a[unit] += n
	}
	return a
}

// beyond gives what a has more than b, unit by unit.
func beyond(a, b price.Usage) price.Usage {
	for unit, n := range b {
		a[unit] = max(a[unit]-n, 0)
	}
	return a
}
