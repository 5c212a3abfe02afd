// Package postgres keeps a ledger, and a team's tokens, in PostgreSQL. Any number of servers may share one database.
//
// The journal is one chain, so only one server writes at a time. A turn is one such transaction. It locks the head row,
// and at READ COMMITTED it then sees everything that the previous writer committed. That lock alone keeps several
// servers within one cap. For throughput, the updates that queue up during one turn are decided in order and committed
// together in the next.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
)

// Store implements [ledger.Store].
type Store struct {
	pool  *pgxpool.Pool
	queue chan *job
	stop  context.CancelFunc
	ended sync.WaitGroup

	// Only the writing goroutine uses these. head is the newest head that it has seen committed, and cache holds keys
	// and rows as of that head.
	head  ledger.Head
	cache *cache
}

// Open connects and brings the schema up to date. It does not create a ledger: see [ledger.Start].
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fault.Hint(errors.New("the PostgreSQL URL cannot be read"),
			"write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE")
	}
	config.MaxConns = max(config.MaxConns, 8)
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	s := &Store{pool: pool, queue: make(chan *job, maxGroup), cache: newCache()}
	if err := s.migrate(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("preparing the database: %w", err)
	}
	writing, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stop = stop
	s.ended.Go(func() { s.write(writing) })
	return s, nil
}

// Close waits for the commit in progress.
func (s *Store) Close() {
	s.stop()
	s.ended.Wait()
	s.pool.Close()
}

// View implements [ledger.Store].
func (s *Store) View(ctx context.Context, read func(ledger.Reader) error) error {
	return pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly},
		func(tx pgx.Tx) error {
			head, err := scanHead(tx.QueryRow(ctx, selectHead))
			if err != nil {
				return err
			}
			return read(&reader{ctx: ctx, db: tx, head: head, cache: newCache()})
		})
}

// pollEvery is how soon a commit of any server is noticed. NOTIFY would make every commit take one more global lock.
const pollEvery = 200 * time.Millisecond

// Watch implements [ledger.Store].
func (s *Store) Watch(ctx context.Context) (<-chan struct{}, error) {
	seen, err := scanHead(s.pool.QueryRow(ctx, selectHead))
	if err != nil {
		return nil, err
	}
	changed := make(chan struct{}, 1)
	go func() {
		for tick := time.Tick(pollEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			head, err := scanHead(s.pool.QueryRow(ctx, selectHead))
			if err == nil && head != seen && len(changed) == 0 {
				seen = head
				changed <- struct{}{}
			}
		}
	}()
	return changed, nil
}

const selectHead = "SELECT seq, hash FROM vaduno_head"

func scanHead(row pgx.Row) (head ledger.Head, err error) {
	var hash []byte
	err = row.Scan(&head.Seq, &hash)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ledger.Damaged("the table vaduno_head is empty")
	}
	copy(head.Hash[:], hash)
	return head, err
}

// Import fills the database from an export, in one transaction. It refuses a database whose ledger is in use.
func (s *Store) Import(ctx context.Context, r io.Reader) (head ledger.Head, err error) {
	err = pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) (err error) {
		if _, err := scanHead(tx.QueryRow(ctx, selectHead+" FOR UPDATE")); err != nil {
			return err
		}
		var used bool
		const worthKeeping = `SELECT EXISTS (SELECT FROM vaduno_journal
			WHERE body::json->>'kind' NOT IN ('ledger.created', 'config.adopted', 'token.issued')
			AND coalesce(body::json->'grant'->>'name', '') <> 'config')`
		if err := tx.QueryRow(ctx, worthKeeping).Scan(&used); err != nil {
			return err
		}
		if used {
			return fault.Hint(errors.New("the database already has a ledger in use"), "import into a new database")
		}
		const empty = `DELETE FROM vaduno_journal; DELETE FROM vaduno_index; DELETE FROM vaduno_turns;
			UPDATE vaduno_head SET seq = 0, hash = ''`
		if _, err := tx.Exec(ctx, empty); err != nil {
			return err
		}
		head, err = ledger.Import(ctx, &filling{tx: tx}, r, nil)
		return err
	})
	return head, err
}

// filling is the store that an import writes to. All of its updates share one open transaction.
type filling struct {
	tx   pgx.Tx
	head ledger.Head
}

func (f *filling) View(ctx context.Context, read func(ledger.Reader) error) error {
	return read(&reader{ctx: ctx, db: f.tx, head: f.head, cache: newCache()})
}

func (f *filling) Update(ctx context.Context, decide func(ledger.Reader) (ledger.Changes, error)) error {
	g := newGroup(&reader{ctx: ctx, db: f.tx, head: f.head, cache: newCache()})
	if err := g.add(ctx, decide); err != nil {
		return err
	}
	f.head = g.Head()
	return f.tx.SendBatch(ctx, g.statements()).Close()
}

func (f *filling) Watch(context.Context) (<-chan struct{}, error) { return make(chan struct{}), nil }
