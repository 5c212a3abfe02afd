-- What a person is shown of each queued call, until its approval ends. The table is unlogged, so that the text never
-- reaches the write-ahead log, its archive or a replica. A crash of the database therefore empties it.
CREATE UNLOGGED TABLE vaduno_calls (
    key     text PRIMARY KEY,
    expires timestamptz NOT NULL,
    call    bytea NOT NULL
);
-- ANALYZE would otherwise copy samples of the text into pg_statistic.
ALTER TABLE vaduno_calls ALTER call SET STATISTICS 0;
