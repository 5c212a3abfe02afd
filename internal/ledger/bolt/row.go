package bolt

import (
	"bytes"
	"encoding/binary"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

func rowKey(seq uint64) []byte { return binary.BigEndian.AppendUint64(nil, seq) }

// A stored row is rowMark, the body's length, the sequence number, the previous hash, its own hash and the body. The
// mark cannot occur in JSON, so rows can be found by a search of the file even when its tree of pages is damaged.
const (
	rowMark      = "\x01vaduno\x02"
	rowHeaderLen = len(rowMark) + 4 + 8 + 2*len(ledger.Hash{})
)

func encodeRow(row ledger.Row) []byte {
	out := append(make([]byte, 0, rowHeaderLen+len(row.Body)), rowMark...)
	out = binary.BigEndian.AppendUint32(out, uint32(len(row.Body)))
	out = binary.BigEndian.AppendUint64(out, row.Seq)
	return append(append(append(out, row.Prev[:]...), row.Hash[:]...), row.Body...)
}

// decodeRow reads the row at the start of data. It gives the row's size even when data holds only its header.
func decodeRow(data []byte) (row ledger.Row, size int, ok bool) {
	if len(data) < rowHeaderLen || !bytes.HasPrefix(data, []byte(rowMark)) {
		return row, 0, false
	}
	fields := data[len(rowMark):]
	size = rowHeaderLen + int(binary.BigEndian.Uint32(fields))
	row.Seq = binary.BigEndian.Uint64(fields[4:])
	copy(row.Prev[:], fields[12:])
	copy(row.Hash[:], fields[12+len(row.Prev):])
	if size < rowHeaderLen || size > len(data) {
		return row, size, false
	}
	row.Body = data[rowHeaderLen:size]
	return row, size, true
}
