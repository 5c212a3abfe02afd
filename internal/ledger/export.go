package ledger

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// exportLine is one line of an export, which has a header, each journal row as it was hashed, and the head. An export
// needs only the journal, because everything else is derived from it.
type exportLine struct {
	Format int      `json:"vaduno_export"`
	Seq    uint64   `json:"seq"`
	Prev   Hash     `json:"prev"`
	Hash   Hash     `json:"hash"`
	Event  wire.Raw `json:"event"`
	End    bool     `json:"end"`
}

// encode gives the only spelling of the line that an import accepts.
func (l exportLine) encode() []byte {
	switch {
	case l.Format != 0:
		return fmt.Appendf(nil, "%s%d}\n", ExportMark, l.Format)
	case l.End:
		return fmt.Appendf(nil, `{"end":true,"seq":%d,"hash":"%s"}`+"\n", l.Seq, l.Hash)
	}
	return fmt.Appendf(nil, `{"seq":%d,"prev":"%s","hash":"%s","event":%s}`+"\n", l.Seq, l.Prev, l.Hash,
		[]byte(l.Event))
}

const maxExportLine = 64 << 20

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return errors.New("not a SHA-256 hash")
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// ExportMark starts every export.
const ExportMark = `{"vaduno_export":`

// Export writes the whole ledger, and refuses one whose chain is broken.
func Export(ctx context.Context, s Store, w io.Writer, progress Progress) (head Head, err error) {
	state, err := View(ctx, s, func(tx *Tx) (State, error) { return tx.State(), nil })
	if err != nil {
		return head, err
	}
	out := bufio.NewWriterSize(w, 1<<16)
	if _, err := out.Write(exportLine{Format: Format}.encode()); err != nil {
		return head, err
	}
	for row, err := range Journal(ctx, s, 0, progress) {
		if err != nil {
			return head, err
		}
		if err := state.checkGaps([]Gap{{head.Seq + 1, row.Seq - 1}}); err != nil {
			return head, err
		}
		afterLoss := row.Seq > head.Seq+1 && row.Sound()
		if !row.Follows(head) && !afterLoss {
			return head, DamagedRow(row.Seq, "is edited or out of place")
		}
		head = row.Head
		if _, err := out.Write(exportLine{
			Seq: row.Seq, Prev: row.Prev, Hash: row.Hash, Event: row.Body,
		}.encode()); err != nil {
			return head, err
		}
	}
	_, err = out.Write(exportLine{End: true, Seq: head.Seq, Hash: head.Hash}.encode())
	return head, cmp.Or(err, out.Flush())
}

// Import fills an empty store from an export. After an error the store holds a part of it and must be thrown away.
func Import(ctx context.Context, into Store, r io.Reader, progress Progress) (Head, error) {
	gaps, err := Replay(ctx, into, exportRows(r, progress))
	if err != nil {
		return Head{}, err
	}
	return View(ctx, into, func(tx *Tx) (Head, error) { return tx.head, tx.State().checkGaps(gaps) })
}

func exportRows(r io.Reader, progress Progress) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		if err := readExport(r, progress, func(row Row) bool { return yield(row, nil) }); err != nil {
			yield(Row{}, err)
		}
	}
}

func readExport(r io.Reader, progress Progress, visit func(Row) bool) error {
	lines := bufio.NewScanner(text.NewReader(r))
	lines.Buffer(make([]byte, 1<<16), maxExportLine)
	var head Head
	begun, ended := false, false
	for n := 1; lines.Scan(); n++ {
		data := bytes.TrimSpace(lines.Bytes())
		if len(data) == 0 {
			continue
		}
		var line exportLine
		switch err := wire.Decode(data, &line); {
		case !begun && (err != nil || line.Format < 1):
			return errors.New("this is not a file that 'vaduno-hook export' wrote, or it is no longer UTF-8")
		case err != nil:
			return fmt.Errorf("line %d of the export is damaged: %w", n, err)
		case !begun && line.Format > Format:
			return tooNew(line.Format)
		case !bytes.Equal(data, bytes.TrimSpace(line.encode())) || begun && line.Format != 0:
			return fmt.Errorf("line %d of the export has been edited or reformatted", n)
		case !begun:
			begun = true
		case ended:
			return fmt.Errorf("line %d comes after the end of the export", n)
		case line.End && (head.Seq == 0 || head != Head{line.Seq, line.Hash}):
			return fmt.Errorf("the export's last row, %d, is not the row %d that its end line names", head.Seq,
				line.Seq)
		case line.End:
			ended = true
		default:
			head = Head{line.Seq, line.Hash}
			progress.Report(head.Seq, 0)
			if !visit(Row{Head: head, Prev: line.Prev, Body: bytes.Clone(line.Event)}) {
				return nil
			}
		}
	}
	err := lines.Err()
	if err != nil || ended {
		return err
	}
	return errors.New("the export is empty or cut short")
}
