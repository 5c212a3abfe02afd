package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// KeepProgress replaces what the meter of a run last reported.
func (s *Store) KeepProgress(ctx context.Context, run string, progress []byte) error {
	const replace = "INSERT INTO vaduno_progress VALUES ($1, $2) ON CONFLICT (run) DO UPDATE SET progress = $2"
	_, err := s.pool.Exec(ctx, replace, run, progress)
	return err
}

// Progress gives all that [Store.KeepProgress] has kept, by run.
func (s *Store) Progress(ctx context.Context) (map[string][]byte, error) {
	var run string
	var progress []byte
	all := map[string][]byte{}
	rows, _ := s.pool.Query(ctx, "SELECT run, progress FROM vaduno_progress")
	_, err := pgx.ForEachRow(rows, []any{&run, &progress}, func() error {
		all[run] = progress
		return nil
	})
	return all, err
}

// EraseProgress forgets what the meter of a run reported.
func (s *Store) EraseProgress(ctx context.Context, run string) error {
	_, err := s.pool.Exec(ctx, "DELETE FROM vaduno_progress WHERE run = $1", run)
	return err
}
