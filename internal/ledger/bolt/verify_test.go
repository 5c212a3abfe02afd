package bolt_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/bolt"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func TestVerifyNamesAnEditedDroppedOrReorderedRow(t *testing.T) {
	t.Parallel()
	h := usedHome(t)
	l, last := layoutOf(h), must(h.Head(t.Context()))
	key := func(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }
	for name, tamper := range map[string]func(*bbolt.Bucket, uint64) error{
		"edited": func(journal *bbolt.Bucket, seq uint64) error {
			return journal.Put(key(seq),
				bytes.Replace(journal.Get(key(seq)), []byte(`"at":"2026`), []byte(`"at":"2016`), 1))
		},
		"edited and hashed again": func(journal *bbolt.Bucket, seq uint64) error {
			const prev, hash, body = 20, 52, 84
			row := bytes.Replace(journal.Get(key(seq)), []byte(`"at":"2026`), []byte(`"at":"2016`), 1)
			forged := ledger.Head{Seq: seq - 1, Hash: ledger.Hash(row[prev:hash])}.Next(row[body:])
			copy(row[hash:], forged.Hash[:])
			return journal.Put(key(seq), row)
		},
		"dropped": func(journal *bbolt.Bucket, seq uint64) error { return journal.Delete(key(seq)) },
		"reordered": func(journal *bbolt.Bucket, seq uint64) error {
			other := seq%last + 1
			a, b := journal.Get(key(seq)), journal.Get(key(other))
			return errors.Join(journal.Put(key(seq), b), journal.Put(key(other), a))
		},
	} {
		for seq := uint64(1); seq <= last; seq++ {
			h.become(l.file, l.head)
			db := must(bbolt.Open(h.path("ledger.db"), 0o600, &bbolt.Options{NoSync: true}))
			check(errors.Join(db.Update(func(tx *bbolt.Tx) error { return tamper(tx.Bucket([]byte("journal")), seq) }),
				db.Close()))
			// Of two rows that no longer fit together, either may be named.
			err := h.verify()
			fault, ok := errors.AsType[*ledger.RowError](err)
			if alone := name == "edited" || name == "dropped"; !ok ||
				fault.Seq != seq && (alone || fault.Seq != seq%last+1) {
				t.Fatalf("row %d %s: verify says %v", seq, name, err)
			}
			if _, err := ledger.Export(t.Context(), h.store, &bytes.Buffer{}, nil); err == nil {
				t.Fatalf("row %d %s: it exports", seq, name)
			}
		}
	}
}

// stamp is the key that ties the indexes to the newest row.
const stamp = "g"

// tamperWithIndex goes through the store, so the checksums are right and only the journal can tell.
func (h *home) tamperWithIndex(wrong map[string][]byte) {
	check(h.store.Update(h.t.Context(), func(r ledger.Reader) (ledger.Changes, error) {
		row := r.Head().Next(fmt.Appendf(nil, `{"seq":%d}`, r.Head().Seq+1))
		wrong[stamp] = append([]byte{ledger.Format}, row.Hash[:]...)
		return ledger.Changes{Rows: []ledger.Row{row}, Index: wrong}, nil
	}))
}

func TestVerifyFindsAnIndexThatDisagrees(t *testing.T) {
	t.Parallel()
	h := usedHome(t)
	l, index := layoutOf(h), map[byte]string{}
	check(h.store.View(t.Context(), func(r ledger.Reader) error {
		return r.Scan("A", "\xff", func(key string, _ []byte) bool { index[key[0]] = key; return true })
	}))
	delete(index, stamp[0])
	for _, key := range index {
		for _, wrong := range []map[string][]byte{{key: nil}, {key: {1}}, {key + "!": {1}}} {
			h.become(l.file, l.head)
			h.tamperWithIndex(wrong)
			if err := h.verify(); err == nil ||
				!strings.Contains(err.Error(), fmt.Sprintf("disagree with its journal, at the key %x", key)) {
				t.Fatalf("%q: verify says %v", wrong, err)
			}
		}
		if lost := must(h.store.Hydrate(t.Context(), now, nil)); len(lost) > 0 || h.verify() != nil {
			t.Fatalf("%q: hydrate lost %v, and verify says %v", key, lost, h.verify())
		}
	}
	if len(index) < 8 {
		t.Errorf("only %d kinds of key were tried", len(index))
	}
}

func TestVerifyTakesInWhatIsWrittenMeanwhile(t *testing.T) {
	h := usedHome(t)
	scratch := must(bolt.NewDraft(h.dir))
	defer scratch.Discard()
	head, err := ledger.Verify(t.Context(), h.store, scratch, func(_, _ uint64) { h.sit("during verify", 0) })
	if err != nil || head.Seq != must(h.Head(t.Context())) {
		t.Fatalf("verified up to row %d: %v", head.Seq, err)
	}
}

func TestATamperedExportIsRefusedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	var buffer bytes.Buffer
	must(ledger.Export(t.Context(), usedHome(t).store, &buffer, nil))
	export, into := buffer.String(), emptyHome(t)
	refused := func(how, tampered string) {
		t.Helper()
		_, err := into.store.Import(t.Context(), strings.NewReader(tampered), now, nil)
		if files := must(os.ReadDir(into.dir)); err == nil || len(files) != 1 || files[0].Name() != "lock" {
			t.Fatalf("%s: import says %v and leaves %v", how, err, files)
		}
	}
	lines := slices.Collect(strings.Lines(export))
	for i, line := range lines {
		before, after := strings.Join(lines[:i], ""), strings.Join(lines[i+1:], "")
		refused(fmt.Sprint("cut before line ", i), before)
		refused(fmt.Sprint("without line ", i), before+after)
		refused(fmt.Sprint("twice line ", i), before+line+line+after)
		if i > 0 {
			refused(fmt.Sprint("moved up line ", i), strings.Join(lines[:i-1], "")+line+lines[i-1]+after)
		}
		for at := 0; at < len(line)-1 && (i < 2 || i == len(lines)-1); at++ {
			changed := line[:at] + string(line[at]^[]byte{1, 0x20}[at%2]) + line[at+1:]
			refused(fmt.Sprint("byte ", at, " of line ", i), before+changed+after)
		}
	}
	asWindowsSavesIt := "\ufeff" + strings.ReplaceAll(export, "\n", "\r\n")
	if must(into.store.Import(t.Context(), strings.NewReader(asWindowsSavesIt), now, nil)); into.sit("imported",
		0) < len(exam) {
		t.Fatal("the imported ledger is not trusted")
	}
}

// Every long run works in batches, and this ledger is longer than one of each.
func TestALongLedgerIsRebuiltAndVerifiedWhole(t *testing.T) {
	t.Parallel()
	h := usedHome(t)
	must(ledger.Update(t.Context(), h.store, func(tx *ledger.Tx) (bool, error) {
		for i := range 7000 {
			e := ledger.Entry{ID: tx.NextID("pay"), ToolUseID: fmt.Sprint(i), State: ledger.Executed, At: now}
			for _, key := range []string{"a", "b", "c"} {
				e.Lines = append(e.Lines, ledger.Line{Intent: policy.Intent{Key: key + e.ID}})
			}
			tx.Append(ledger.Event{At: now, Entry: &e})
		}
		return true, nil
	}))
	if lost := must(h.store.Hydrate(t.Context(), now, nil)); len(lost) > 0 || h.sit("long", 0) < len(exam) {
		t.Fatalf("hydrate lost %v, or spending is denied", lost)
	}
	h.tamperWithIndex(map[string][]byte{"zz": {1}})
	if err := h.verify(); err == nil || !strings.HasSuffix(err.Error(), "at the key 7a7a") {
		t.Fatalf("verify says %v", err)
	}
}
