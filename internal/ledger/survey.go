package ledger

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"
)

// Keys are the names by which lines can be chosen and summed, beside their day.
var Keys = [...]string{
	"merchant", "agent", "workspace", "project", "session", "host", "rule", "category", "model", "run",
}

// textOfKey says from which text of a line each key is read.
var textOfKey = [len(Keys)]int{
	ofMerchant, ofAccounts, ofAccounts, ofProject, ofSession, ofHost, ofRule, ofCategory, ofModel, ofAccounts,
}

// valuesOf gives a key's values in a text. There can be several: an entry may have been debited to two workspaces,
// or to nested runs. The value of a run is its account's name without [RunPrefix].
func valuesOf(key, text string) (values []string) {
	if key != "agent" && key != "workspace" && key != "run" {
		return []string{text}
	}
	for _, account := range unpack([]byte(text)) {
		name, is := strings.CutPrefix(account, key+":")
		if is {
			values = append(values, name)
		}
	}
	if values == nil {
		return []string{""}
	}
	return values
}

// Filter chooses lines of entries. Its zero value chooses all.
type Filter struct {
	// Since and Until bound the time of reservation, which may equal Since but not Until.
	Since, Until time.Time
	// Where gives the value that each of some [Keys] must have.
	Where map[string]string
	// Runs gives more values that the key "run" may have, since several runs can have the name that is asked for.
	Runs []string
	// FromRow promises that no entry made before this row of the journal is wanted, so those need not be read.
	FromRow uint64
	State   string
	// Billed and Unbilled are the two parts of some open leases, and stand in for what the journal has of those.
	Billed, Unbilled []*Entry
	// Estimated chooses only the lines whose cost is a guess, and Unpriced only those that lack a price.
	Estimated, Unpriced bool
	// Visible, if set, must accept the accounts that were debited.
	Visible func(accounts ...string) bool
}

// admits reports whether the filter accepts a value for one of a line's texts, such as ofMerchant.
func (f Filter) admits(place int, text string) bool {
	if place == ofState {
		return f.State == "" || f.State == text
	}
	for i, key := range Keys {
		want, given := f.Where[key]
		wanted := func(value string) bool { return value == want || key == "run" && slices.Contains(f.Runs, value) }
		if given && textOfKey[i] == place && !slices.ContainsFunc(valuesOf(key, text), wanted) {
			// A team's server puts the member and a slash in front of the id that the host knows.
			if key != "session" || !strings.HasSuffix(text, "/"+want) {
				return false
			}
		}
	}
	return place != ofAccounts || f.Visible == nil || f.Visible(unpack([]byte(text))...)
}

// survey reads the summaries of entries, and visits the lines that its filter chooses.
type survey struct {
	Filter
	first, last int64
	seen        []uint64 // a bit for each entry's number
	// texts lists every text met so far. The texts of a fact that is passed to visit are indexes into this list.
	texts  []string
	places map[string]uint32
	// judged remembers the filter's answers about each text. It has two bits for each of a line's fields: whether the
	// filter was asked about the text in that field, and what it said.
	judged []uint32
	visit  func(fact)
}

func newSurvey(f Filter) *survey {
	s := &survey{Filter: f, first: math.MinInt64, last: math.MaxInt64, places: map[string]uint32{}}
	if !f.Since.IsZero() {
		s.first = int64(f.Since.Sub(time.Unix(0, 0)))
	}
	if !f.Until.IsZero() {
		s.last = max(int64(f.Until.Sub(time.Unix(0, 0))), math.MinInt64+1) - 1
	}
	return s
}

func (s *survey) place(text string) uint32 {
	place, listed := s.places[text]
	if !listed {
		place = uint32(len(s.texts))
		s.places[text], s.texts, s.judged = place, append(s.texts, text), append(s.judged, 0)
	}
	return place
}

func (s *survey) chooses(f *fact) bool {
	for i, place := range f.texts {
		asked, admitted := uint32(1)<<(2*i), uint32(2)<<(2*i)
		if s.judged[place]&asked == 0 {
			s.judged[place] |= asked
			if s.admits(i, s.texts[place]) {
				s.judged[place] |= admitted
			}
		}
		if s.judged[place]&admitted == 0 {
			return false
		}
	}
	return true
}

func (s *survey) read(summary []byte) error {
	d := decoder{data: summary}
	places := make([]uint32, min(d.number(), uint64(len(summary))))
	for i := range places {
		places[i] = s.place(d.text())
	}
	var stored fact
	var superseded bool
	for len(d.data) > 0 && !d.broken {
		before := stored.entry
		stored.decode(&d, len(places))
		if d.broken || stored.entry/64 >= uint64(len(s.seen)) {
			return errSummary
		}
		word, bit := &s.seen[stored.entry/64], uint64(1)<<(stored.entry%64)
		if stored.entry != before {
			superseded = *word&bit != 0
			*word |= bit
		}
		if superseded || stored.at < s.first || stored.at > s.last ||
			s.Estimated && !stored.estimated || s.Unpriced && !stored.unpriced {
			continue
		}
		f := stored
		for i, place := range f.texts {
			f.texts[i] = places[place]
		}
		if s.chooses(&f) {
			s.visit(f)
		}
	}
	if d.broken {
		return errSummary
	}
	return nil
}

// run visits the chosen lines. The function enough can stop it early, as in [Moment.readSummaries].
func (s *survey) run(ctx context.Context, store Store, m Moment, enough func(row uint64) bool) error {
	s.seen = make([]uint64, m.newest/64+1)
	for _, part := range [][]*Entry{s.Billed, s.Unbilled} {
		clear(s.seen) // The second part must not be taken for an older state of the first.
		if err := s.read(summarizeEntries(part, 0)); err != nil {
			return err
		}
	}
	return m.readSummaries(ctx, store, keySummary, s.read, enough)
}
