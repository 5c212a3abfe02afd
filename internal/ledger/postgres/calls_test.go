//go:build unix

package postgres

import (
	"bytes"
	"testing"
	"time"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/testkit/pgtest"
)

func TestACallLeavesTheTablesFileWhenItsApprovalEnds(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	url, err := pgtest.New(t).Database()
	must(err)
	ctx, now := t.Context(), time.Now()
	s, err := Open(ctx, url)
	must(err)
	defer s.Close()
	open := &ledger.Approval{ID: "apr_1", Expires: now.Add(time.Hour)}
	used, expired := &ledger.Approval{ID: "apr_2", Expires: open.Expires}, &ledger.Approval{ID: "apr_3", Expires: now}
	must(s.KeepCall(ctx, *open, ledger.ApprovalCall{Text: "cus_open\x00"}))
	must(s.KeepCall(ctx, *open, ledger.ApprovalCall{Text: "cus_replaced"}))
	must(s.KeepCall(ctx, *used, ledger.ApprovalCall{Text: "cus_used"}))
	must(s.KeepCall(ctx, *expired, ledger.ApprovalCall{Text: "cus_expired"}))
	must(s.EraseCall(ctx, *used))
	must(s.FillCalls(ctx, []*ledger.Approval{open, used}))
	if open.Call == nil || open.Call.Text != "cus_open\x00" || used.Call != nil {
		t.Fatalf("the calls are %+v and %+v", open.Call, used.Call)
	}

	must(s.SweepCalls(ctx, now))
	var file []byte
	must(s.pool.QueryRow(ctx, "SELECT pg_read_binary_file(pg_relation_filepath('vaduno_calls'))").Scan(&file))
	if !bytes.Contains(file, []byte("cus_open")) || bytes.Count(file, []byte("cus_")) != 1 {
		t.Errorf("the table's file holds %q", bytes.ReplaceAll(file, []byte{0}, nil))
	}
}
