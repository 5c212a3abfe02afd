package postgres

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/ledger"
)

const (
	maxGroup = 128
	// turnsKept is how many rows behind a server may be and still keep its cache.
	turnsKept = 2000
	// turnTimeout bounds one turn. PostgreSQL also ends a turn that idles this long, so a frozen server frees the lock.
	turnTimeout = 10 * time.Second
)

// job is one call of Update.
type job struct {
	ctx    context.Context
	decide func(ledger.Reader) (ledger.Changes, error)
	err    error
	done   chan struct{}
}

// Update implements [ledger.Store]. After an error of the connection or of the context, the changes may have been
// committed.
func (s *Store) Update(ctx context.Context, decide func(ledger.Reader) (ledger.Changes, error)) error {
	j := &job{ctx: ctx, decide: decide, done: make(chan struct{})}
	for queue := s.queue; ; queue = nil {
		select {
		case queue <- j:
		case <-j.done:
			return j.err
		case <-ctx.Done():
			return fmt.Errorf("the database did not answer in time: %w", ctx.Err())
		}
	}
}

func (s *Store) write(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-s.queue:
			jobs := []*job{first}
			err := s.turn(&jobs)
			if err != nil {
				s.cache.clear() // The commit may have succeeded although its answer was lost.
			}
			for _, j := range jobs {
				if err != nil {
					j.err = err
				}
				close(j.done)
			}
		}
	}
}

// turn locks the head, decides the jobs and whatever else has queued by then, and commits them together.
// A connection that is released inside a transaction is closed, which rolls it back.
func (s *Store) turn(jobs *[]*job) error {
	ctx, cancel := context.WithTimeout(context.Background(), turnTimeout)
	defer cancel()
	conn, err := s.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer conn.Release()

	var head ledger.Head
	opening := &pgx.Batch{}
	opening.Queue("BEGIN ISOLATION LEVEL READ COMMITTED")
	opening.Queue(`SELECT set_config('idle_in_transaction_session_timeout', $1, true),
		set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)`,
		fmt.Sprint(turnTimeout.Milliseconds()))
	opening.Queue(selectHead + " FOR UPDATE").QueryRow(func(row pgx.Row) (err error) {
		head, err = scanHead(row)
		return err
	})
	if err := conn.SendBatch(ctx, opening).Close(); err != nil {
		return err
	}
	r := &reader{ctx: ctx, db: conn, head: head, cache: s.cache}
	if err := s.catchUp(r); err != nil {
		return err
	}

	g := newGroup(r)
	for i := 0; i < len(*jobs); i++ {
		j := (*jobs)[i]
		j.err = j.ctx.Err()
		if j.err == nil {
			j.err = g.add(j.ctx, j.decide)
		}
		if len(*jobs) < maxGroup && len(s.queue) > 0 {
			*jobs = append(*jobs, <-s.queue)
		}
	}
	closing := g.statements()
	closing.Queue("COMMIT")
	if err := conn.SendBatch(ctx, closing).Close(); err != nil {
		return err
	}
	s.head = g.Head()
	s.cache.learn(g.changes)
	return nil
}

// catchUp applies other servers' commits to the cache. It refuses a database that has lost a commit which this server
// saw.
func (s *Store) catchUp(r *reader) error {
	if r.head != s.head && s.head.Seq > 0 {
		var kept, listed bool
		var keys, values [][]byte
		rows, _ := r.db.Query(r.ctx, `SELECT EXISTS (SELECT FROM vaduno_journal WHERE seq = $1 AND hash = $2),
			EXISTS (SELECT FROM vaduno_turns WHERE first_seq = $1 + 1),
			array_agg(k), array_agg((SELECT value FROM vaduno_index WHERE key = k))
			FROM (SELECT DISTINCT unnest(keys) AS k FROM vaduno_turns WHERE first_seq > $1) changed`,
			s.head.Seq, s.head.Hash[:])
		if _, err := pgx.ForEachRow(rows, []any{&kept, &listed, &keys, &values}, func() error {
			return nil
		}); err != nil {
			return err
		}
		if !kept {
			return ledger.Damaged(
				"the database no longer holds row %d, which this server saw committed: it was restored or replaced. "+
					"Restart the server to accept it as it is", s.head.Seq)
		}
		for i, key := range keys {
			s.cache.set(string(key), values[i])
		}
		if !listed {
			s.cache.clear()
		}
	}
	s.head = r.head
	s.cache.trim()
	return nil
}

// group collects the changes of one turn's jobs. As a reader, it shows each job the changes of the jobs before it.
type group struct {
	*reader
	changes ledger.Changes
	// byInitial holds the changed keys again by their first byte, so that a scan looks at few of them.
	byInitial [256]map[string][]byte
}

func newGroup(r *reader) *group {
	return &group{reader: r, changes: ledger.Changes{Index: map[string][]byte{}}}
}

func (g *group) add(ctx context.Context, decide func(ledger.Reader) (ledger.Changes, error)) error {
	changes, err := fault.Recovering(func() (ledger.Changes, error) { return decide(g) })
	err = cmp.Or(err, ctx.Err())
	if err == nil && len(changes.Rows) > 0 {
		g.changes.Rows = append(g.changes.Rows, changes.Rows...)
		for key, value := range changes.Index {
			if g.byInitial[key[0]] == nil {
				g.byInitial[key[0]] = map[string][]byte{}
			}
			g.changes.Index[key], g.byInitial[key[0]][key] = value, value
		}
	}
	return err
}

func (g *group) Head() ledger.Head {
	rows := g.changes.Rows
	if len(rows) > 0 {
		return rows[len(rows)-1].Head
	}
	return g.head
}

func (g *group) Rows(from uint64, visit func(ledger.Row) bool) error {
	more := true
	err := g.reader.Rows(from, func(row ledger.Row) bool { more = visit(row); return more })
	for _, row := range g.changes.Rows {
		if more && err == nil && row.Seq >= from {
			more = visit(row)
		}
	}
	return err
}

func (g *group) Get(key string) ([]byte, error) {
	value, changed := g.changes.Index[key]
	if changed {
		return value, nil
	}
	return g.reader.Get(key)
}

func (g *group) Scan(from, to string, visit func(string, []byte) bool) error {
	changed := g.changes.Index
	if from != "" && to != "" && from[0] == to[0] {
		changed = g.byInitial[from[0]]
	}
	return ledger.ScanOver(g.reader, changed, from, to, visit)
}

// statements gives the SQL that writes the group's changes.
func (g *group) statements() *pgx.Batch {
	batch := &pgx.Batch{}
	if len(g.changes.Rows) == 0 {
		return batch
	}
	var seqs []uint64
	var prevs, hashes, keys, values, deleted [][]byte
	var bodies []string
	for _, row := range g.changes.Rows {
		seqs, prevs, hashes, bodies = append(seqs, row.Seq), append(prevs, row.Prev[:]), append(hashes, row.Hash[:]),
			append(bodies, string(row.Body))
	}
	for key, value := range g.changes.Index {
		if value == nil {
			deleted = append(deleted, []byte(key))
		} else {
			keys, values = append(keys, []byte(key)), append(values, value)
		}
	}
	head := g.Head()
	batch.Queue("INSERT INTO vaduno_journal SELECT * FROM unnest($1::bigint[], $2::bytea[], $3::bytea[], $4::text[])",
		seqs, prevs, hashes, bodies)
	batch.Queue("INSERT INTO vaduno_index SELECT * FROM unnest($1::bytea[], $2::bytea[]) "+
		"ON CONFLICT (key) DO UPDATE SET value = excluded.value", keys, values)
	if len(deleted) > 0 {
		batch.Queue("DELETE FROM vaduno_index WHERE key = ANY($1)", deleted)
	}
	batch.Queue("INSERT INTO vaduno_turns VALUES ($1, $2)", seqs[0], append(append([][]byte{}, keys...), deleted...))
	batch.Queue("DELETE FROM vaduno_turns WHERE first_seq < $1::bigint - $2::bigint", seqs[0], turnsKept)
	batch.Queue("UPDATE vaduno_head SET seq = $1, hash = $2", head.Seq, head.Hash[:])
	return batch
}
