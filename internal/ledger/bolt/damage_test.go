package bolt_test

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"go.etcd.io/bbolt"
)

var sweep = flag.Int("sweep", 0, "flip every bit of the file's structure, and this many others")

// layout is where things are in a ledger's file, by bbolt's own account.
type layout struct {
	file, head []byte
	pageSize   int
	// pages lists the offsets of the pages of each type: "meta", "freelist", "branch", "leaf" and "free".
	pages map[string][]int
	size  int
}

func layoutOf(h *home) layout {
	l := layout{file: h.read("ledger.db"), head: h.read("head"), pages: map[string][]int{}}
	db := must(bbolt.Open(h.path("ledger.db"), 0o600, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true}))
	check(db.View(func(tx *bbolt.Tx) error {
		l.pageSize, l.size = db.Info().PageSize, int(tx.Size())
		for id := 0; id*l.pageSize < l.size; id++ {
			page := must(tx.Page(id))
			if l.pages[page.Type] = append(l.pages[page.Type], id*l.pageSize); page.Type != "free" {
				id += page.OverflowCount
			}
		}
		return nil
	}))
	check(db.Close())
	return l
}

func (l layout) count(page int) int { return int(binary.NativeEndian.Uint16(l.file[page+10:])) }

// structure lists every bit of the page headers, the branches' elements, the list of free pages and the meta pages.
func (l layout) structure() (bits []int) {
	for _, kind := range []string{"meta", "freelist", "branch", "leaf"} {
		for _, page := range l.pages[kind] {
			size := 16 + map[string]int{"meta": 64, "freelist": 8 * l.count(page), "branch": 16 * l.count(page)}[kind]
			for bit := range 8 * size {
				bits = append(bits, 8*page+bit)
			}
		}
	}
	return bits
}

func (l layout) flipped(bit int) []byte {
	file := bytes.Clone(l.file)
	file[bit/8] ^= 1 << (bit % 8)
	return file
}

// A flipped bit costs at most the journal row that it is in.
func TestAFlippedBitNeverUndercounts(t *testing.T) {
	t.Parallel()
	h := usedHome(t)
	l, random := layoutOf(h), rand.New(rand.NewPCG(1, 2))
	bits, others := l.structure(), *sweep
	structural := map[int]bool{}
	for _, bit := range bits {
		structural[bit] = true
	}
	if *sweep == 0 {
		random.Shuffle(len(bits), func(i, j int) { bits[i], bits[j] = bits[j], bits[i] })
		bits, others = bits[:50], 50
	}
	for range others {
		bits = append(bits, random.IntN(8*l.size))
	}
	fates := map[fate]int{}
	for _, bit := range bits {
		h.become(l.flipped(bit), l.head)
		damage := fmt.Sprintf("bit %d of page %d", bit%(8*l.pageSize), bit/8/l.pageSize)
		f := h.survives(damage)
		if fates[f]++; f.unrestorable || f.lostRows > 1 || f.lostRows > 0 && structural[bit] {
			t.Fatalf("%s: %+v", damage, f)
		}
	}
	if t.Logf("%d bits, %d of them structural: %+v", len(bits), len(bits)-others,
		fates); fates[fate{denied: true}] == 0 {
		t.Error("no flip was noticed")
	}
}

// Left to itself, bbolt meets these with a stack overflow, a loop without end, stale answers, or writes over rows.
func TestDamagedStructureLosesNothing(t *testing.T) {
	t.Parallel()
	h := usedHome(t)
	l := layoutOf(h)
	try := func(damage string, at int, value uint64, size int, mustDeny bool) {
		t.Helper()
		file := bytes.Clone(l.file)
		if size == 4 {
			binary.NativeEndian.PutUint32(file[at:], uint32(value))
		} else {
			binary.NativeEndian.PutUint64(file[at:], value)
		}
		h.become(file, l.head)
		damage = fmt.Sprintf("%s, on page %d", damage, at/l.pageSize)
		if f := h.survives(damage); f.unrestorable || f.lostRows > 0 || mustDeny && !f.denied {
			t.Fatalf("%s: %+v", damage, f)
		}
	}
	if len(l.pages["branch"]) < 2 {
		t.Fatal("the journal and the index must each have a branch")
	}
	freelist := l.pages["freelist"][0]
	for _, page := range l.pages["branch"] {
		last := page + 16*l.count(page) + 8
		try("a cycle by the first child", page+16+8, uint64(page/l.pageSize), 8, true)
		try("a cycle by the last child", last, uint64(page/l.pageSize), 8, false)
		for _, free := range l.pages["free"] {
			try("a child that has been freed", page+16*(1+l.count(page)/2)+8, uint64(free/l.pageSize), 8, true)
		}
	}
	for _, page := range append(l.pages["branch"], freelist) {
		try("an overflow into the next page", page+12, 1, 4, true)
		try("an overflow of two billion pages", page+12, 1<<31, 4, true)
	}
	for _, leaf := range l.pages["leaf"][:5] {
		try("a leaf listed as free", freelist+16, uint64(leaf/l.pageSize), 8, true)
	}
	try("a value of a gigabyte", l.pages["leaf"][len(l.pages["leaf"])-1]+16+12, 1<<30, 4, false)
}

func TestAFileCutAtAnyPageNeverUndercounts(t *testing.T) {
	t.Parallel()
	h := usedHome(t)
	l := layoutOf(h)
	for size := 0; size <= l.size; size += l.pageSize {
		h.become(l.file[:size], l.head)
		if f := h.survives(fmt.Sprint("cut to ", size)); f.denied != (size < l.size) {
			t.Fatalf("cut to %d of %d: %+v", size, l.size, f)
		}
	}
}

func TestAReplacedFileIsDenied(t *testing.T) {
	t.Parallel()
	h, other := usedHome(t), usedHome(t)
	older := h.read("ledger.db")
	check(h.Freeze(t.Context(), "once more"))
	l := layoutOf(h)
	sameLength := func() []byte { check(other.Freeze(t.Context(), "once more")); return other.read("ledger.db") }
	// A copy of this very home, which has gone its own way since.
	twin := emptyHome(t)
	twin.become(l.file, l.head)
	check(h.Freeze(t.Context(), "here"))
	check(twin.Unfreeze(t.Context()))
	for name, c := range map[string]struct {
		file, head []byte
		want       fate
	}{
		"deleted":                {nil, l.head, fate{denied: true, unrestorable: true}},
		"zeroed":                 {make([]byte, len(l.file)), l.head, fate{denied: true, unrestorable: true}},
		"an older copy":          {older, l.head, fate{denied: true, lostRows: 1}},
		"another home's":         {sameLength(), l.head, fate{denied: true, unrestorable: true}},
		"another home's, longer": {sameLength(), l.head, fate{denied: true, unrestorable: true}},
		"a twin's":               {twin.read("ledger.db"), h.read("head"), fate{denied: true, lostRows: 1}},
		"both meta pages wiped": {append(make([]byte, 2*l.pageSize), l.file[2*l.pageSize:]...), l.head,
			fate{denied: true}},
	} {
		h.become(c.file, c.head)
		if got := h.survives(name); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestADamagedHeadWaitsForAnOperator(t *testing.T) {
	t.Parallel()
	h := usedHome(t)
	l := layoutOf(h)
	for bit := range 8 * len(l.head) {
		head := bytes.Clone(l.head)
		head[bit/8] ^= 1 << (bit % 8)
		h.write("head", head)
		if got := h.figures(); got != distrusts {
			t.Fatalf("bit %d: %s", bit, got)
		}
	}
	h.become(l.file, nil)
	if lost := must(h.store.Hydrate(t.Context(), now, nil)); len(lost) > 0 || h.sit("no head", 0) > 0 {
		t.Fatalf("without a head, hydrate lost %v or let spending go on", lost)
	}
	if check(h.AcceptLoss(t.Context())); h.sit("accepted", 0) < len(exam) {
		t.Fatal("spending is still denied")
	}
}
