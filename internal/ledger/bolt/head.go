package bolt

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// headRecord is the content of the head file: the id of this home's ledger, and the newest row that was acknowledged.
// It also holds a checksum of that commit's list of free pages, which is known only after the commit.
type headRecord struct {
	ledger.Head
	id      string
	txid    uint64
	freeSum uint32
}

var errNoHead = ledger.Damaged("the file %q beside it, which proves that no rows were lost, is missing or damaged",
	headFile)

// encode gives a line of constant length, short enough for one sector, so it can be overwritten in place.
func (w headRecord) encode() []byte {
	line := fmt.Appendf(nil, "vaduno-head %s %020d %s %020d %010d", w.id, w.Seq, w.Hash, w.txid, w.freeSum)
	return fmt.Appendf(line, " %08x\n", crc32.ChecksumIEEE(line))
}

func (s *Store) readHead() (w headRecord, err error) {
	data, err := os.ReadFile(s.path(headFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return w, err
	}
	fields := strings.Fields(string(data))
	if len(fields) != 7 {
		return w, errNoHead
	}
	// A field that does not parse is caught below, because the line then encodes differently.
	number := func(field int) uint64 { n, _ := strconv.ParseUint(fields[field], 10, 64); return n }
	w.id, w.Seq, w.txid, w.freeSum = fields[1], number(2), number(4), uint32(number(5))
	if w.Hash.UnmarshalText([]byte(fields[3])) != nil || string(w.encode()) != string(data) {
		return headRecord{}, errNoHead
	}
	return w, nil
}

// matches checks that the file is the one last written, or a later state of it.
func (t *txn) matches(w headRecord) error {
	if err := t.extends(w.Head); err != nil {
		return err
	}
	if t.txid == w.txid && t.freeSum != w.freeSum {
		return badPage(t.freelist)
	}
	return nil
}

// extends checks that the journal holds the acknowledged row, and a sound chain from there to its end.
func (t *txn) extends(acknowledged ledger.Head) error {
	if t.head.Seq < acknowledged.Seq {
		return ledger.DamagedRow(t.head.Seq+1,
			"is missing, though this home has written up to row %d: %s is an older copy, another home's, or damaged",
			acknowledged.Seq, ledgerFile)
	}
	var reached ledger.Head
	err := t.Rows(acknowledged.Seq, func(row ledger.Row) bool {
		linked := row.Follows(reached) && reached.Seq > 0 || row.Head == acknowledged && row.Sound()
		if linked {
			reached = row.Head
		}
		return linked
	})
	if err == nil && (reached != t.head || reached.Seq == 0) {
		err = ledger.DamagedRow(max(acknowledged.Seq, reached.Seq+1),
			"is not the one that this home wrote: %s is another home's, or damaged", ledgerFile)
	}
	return err
}
