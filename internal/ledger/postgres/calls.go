package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/vaduno/vaduno-hook/internal/ledger"
	"github.com/vaduno/vaduno-hook/internal/ledger/calls"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// KeepCall implements [calls.Store].
func (s *Store) KeepCall(ctx context.Context, a ledger.Approval, call ledger.ApprovalCall) error {
	data, err := wire.EncodeRecord(call)
	if err == nil {
		_, err = s.pool.Exec(ctx, "INSERT INTO vaduno_calls (key, expires, call) VALUES ($1, $2, "+
			"$3) ON CONFLICT DO NOTHING", calls.Key(a), a.Expires, data)
	}
	return err
}

// FillCalls implements [calls.Store].
func (s *Store) FillCalls(ctx context.Context, approvals []*ledger.Approval) error {
	keys, byKey := []string{}, map[string]*ledger.Approval{}
	for _, a := range approvals {
		key := calls.Key(*a)
		keys, byKey[key] = append(keys, key), a
	}
	var key string
	var data []byte
	rows, _ := s.pool.Query(ctx, "SELECT key, call FROM vaduno_calls WHERE key = ANY($1) AND call <> ''", keys)
	_, err := pgx.ForEachRow(rows, []any{&key, &data}, func() error {
		byKey[key].Call = &ledger.ApprovalCall{}
		return wire.DecodeRecord(data, byKey[key].Call)
	})
	return err
}

// EraseCall implements [calls.Store]. It leaves an empty row that has expired, so that the next sweep rewrites the
// table.
func (s *Store) EraseCall(ctx context.Context, a ledger.Approval) error {
	_, err := s.pool.Exec(ctx, "UPDATE vaduno_calls SET call = '', expires = 'epoch' WHERE key = $1", calls.Key(a))
	return err
}

// SweepCalls deletes the calls whose approvals have ended. It then rewrites the table, because a deleted row stays in
// its file.
func (s *Store) SweepCalls(ctx context.Context, now time.Time) error {
	deleted, err := s.pool.Exec(ctx, "DELETE FROM vaduno_calls WHERE expires <= $1", now)
	if err == nil && deleted.RowsAffected() > 0 {
		// A locked table is skipped. Waiting for it, as during a backup, would make every new call wait too.
		_, err = s.pool.Exec(ctx, "VACUUM (FULL, SKIP_LOCKED) vaduno_calls")
	}
	return err
}
