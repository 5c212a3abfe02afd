package postgres

import "context"

// KeepSummaries implements [ledger.SummaryKeeper]. It does not lock the head row, because a summary never changes and
// no decision reads one.
func (s *Store) KeepSummaries(ctx context.Context, byKey map[string][]byte) error {
	var keys, values [][]byte
	for key, value := range byKey {
		keys, values = append(keys, []byte(key)), append(values, value)
	}
	_, err := s.pool.Exec(ctx, "INSERT INTO vaduno_index SELECT * FROM unnest($1::bytea[], $2::bytea[]) "+
		"ORDER BY 1 ON CONFLICT (key) DO NOTHING", keys, values)
	return err
}
