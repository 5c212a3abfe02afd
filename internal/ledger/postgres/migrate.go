package postgres

import (
	"context"
	"embed"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/vaduno/vaduno-hook/internal/fault"
)

// A released migration is never edited: a change is a new file, numbered one higher.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrationLock is an advisory lock, so that only one of several starting servers migrates at a time.
const migrationLock = 0x7661_6475_6e6f

func (s *Store) migrate(ctx context.Context) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SELECT pg_advisory_xact_lock($1)", migrationLock); err != nil {
			return err
		}
		const create = `CREATE TABLE IF NOT EXISTS vaduno_migrations
			(version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())`
		if _, err := tx.Exec(ctx, create); err != nil {
			return err
		}
		var version int
		if err := tx.QueryRow(ctx,
			"SELECT coalesce(max(version), 0) FROM vaduno_migrations").Scan(&version); err != nil {
			return err
		}
		if version > len(files) {
			return fault.Hint(fmt.Errorf("the database has schema version %d and this build knows %d", version,
				len(files)), "upgrade vaduno-server")
		}
		for i, file := range files[version:] {
			script, err := migrations.ReadFile("migrations/" + file.Name())
			if err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, fmt.Sprintf("%s\nINSERT INTO vaduno_migrations (version) VALUES (%d);", script,
				version+i+1)); err != nil {
				return fmt.Errorf("migration %s: %w", file.Name(), err)
			}
		}
		return nil
	})
}
