package calls

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

func TestACallIsKeptOnceAndOverwrittenWhenItGoes(t *testing.T) {
	a := ledger.Approval{ID: "apr_1", Payment: "p", Expires: time.Unix(1000, 0)}
	for name, end := range map[string]func(Folder){
		"erased":  func(f Folder) { _ = f.EraseCall(t.Context(), a) },
		"expired": func(f Folder) { f.Sweep(a.Expires) },
	} {
		f := Folder(t.TempDir())
		shown := func(a ledger.Approval) string {
			if err := f.FillCalls(t.Context(), []*ledger.Approval{&a}); err != nil || a.Call == nil {
				return ""
			}
			return a.Call.Text
		}
		for _, text := range []string{"refund ann", "refund bo"} {
			if err := f.KeepCall(t.Context(), a, ledger.ApprovalCall{Text: text}); err != nil {
				t.Fatal(err)
			}
		}
		f.Sweep(a.Expires.Add(-time.Second))
		if got := shown(a); got != "refund ann" {
			t.Errorf("%s: the call is %q", name, got)
		}
		if got := shown(ledger.Approval{ID: a.ID, Payment: "another", Expires: a.Expires}); got != "" {
			t.Errorf("%s: another payment with the same id shows %q", name, got)
		}

		sameBlocks := filepath.Join(string(f), "link")
		if err := os.Link(f.path(a), sameBlocks); err != nil {
			t.Fatal(err)
		}
		end(f)
		left, _ := os.ReadDir(f.dir())
		if data, err := os.ReadFile(sameBlocks); err != nil || len(bytes.Trim(data, "\x00")) > 0 || len(left) > 0 {
			t.Errorf("%s: the disk still has %q and %v (%v)", name, data, left, err)
		}
	}
}
