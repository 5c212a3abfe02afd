package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// reader implements [ledger.Reader] inside a transaction whose state does not change.
type reader struct {
	ctx context.Context
	db  interface {
		Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	}
	head  ledger.Head
	cache *cache
}

// Most reads want one row. Each further query of the same read fetches more, up to maxFetch.
const maxFetch = 1024

func grown(limit int) int { return min(limit*8, maxFetch) }

func (r *reader) Head() ledger.Head { return r.head }

func (r *reader) Rows(from uint64, visit func(ledger.Row) bool) error {
	for limit := 1; from <= r.head.Seq; limit = grown(limit) {
		rows, err := r.rows(from, limit)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, row := range rows {
			from = row.Seq + 1
			if !visit(row) {
				return nil
			}
		}
	}
	return nil
}

func (r *reader) rows(from uint64, limit int) ([]ledger.Row, error) {
	cached, isCached := r.cache.rows[from]
	if isCached && limit == 1 {
		return []ledger.Row{cached}, nil
	}
	result, _ := r.db.Query(r.ctx,
		"SELECT seq, prev, hash, body FROM vaduno_journal WHERE seq >= $1 ORDER BY seq LIMIT $2", from, limit)
	rows, err := pgx.CollectRows(result, func(result pgx.CollectableRow) (row ledger.Row, err error) {
		var prev, hash []byte
		err = result.Scan(&row.Seq, &prev, &hash, &row.Body)
		copy(row.Prev[:], prev)
		copy(row.Hash[:], hash)
		return row, err
	})
	if err == nil && limit == 1 && len(rows) == 1 && len(r.cache.rows) < maxCached {
		r.cache.rows[rows[0].Seq] = rows[0]
	}
	return rows, err
}

func (r *reader) Get(key string) (value []byte, err error) {
	err = r.Scan(key, key+"\x00", func(_ string, found []byte) bool { value = found; return false })
	return value, err
}

func (r *reader) Scan(from, to string, visit func(string, []byte) bool) error {
	for limit := 1; from < to; {
		e, known := r.cache.next(from)
		if !known {
			if err := r.fetch(from, limit); err != nil {
				return err
			}
			limit = grown(limit)
			continue
		}
		if e.key >= to || e.value != nil && !visit(e.key, e.value) {
			break
		}
		from = e.key + "\x00"
	}
	return nil
}

// fetch loads up to limit keys into the cache, starting at from. The cache also learns that no other key lies between
// them.
func (r *reader) fetch(from string, limit int) error {
	result, _ := r.db.Query(r.ctx, "SELECT key, value FROM vaduno_index WHERE key >= $1 ORDER BY key LIMIT $2",
		[]byte(from), limit)
	run, err := pgx.CollectRows(result, func(result pgx.CollectableRow) (entry, error) {
		var key, value []byte
		err := result.Scan(&key, &value)
		return entry{key: string(key), value: append([]byte{}, value...)}, err
	})
	if err != nil {
		return err
	}
	if len(run) < limit {
		run = append(run, entry{key: endOfKeys})
	}
	if run[0].key != from {
		run = slices.Insert(run, 0, entry{key: from})
	}
	r.cache.cover(run)
	return nil
}
