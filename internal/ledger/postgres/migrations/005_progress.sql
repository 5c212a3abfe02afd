-- What the meter of each run last reported. A row is replaced every few seconds, so nothing is lost if a crash of the
-- database empties the table.
CREATE UNLOGGED TABLE vaduno_progress (
    run      text PRIMARY KEY,
    progress bytea NOT NULL
);
