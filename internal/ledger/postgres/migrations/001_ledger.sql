-- The one row that every writer locks: the newest row of the journal.
CREATE TABLE vaduno_head (
    one  boolean PRIMARY KEY DEFAULT true CHECK (one),
    seq  bigint NOT NULL,
    hash bytea NOT NULL
);
INSERT INTO vaduno_head (seq, hash) VALUES (0, '');

-- The body is text and not jsonb, because its exact bytes are hashed.
CREATE TABLE vaduno_journal (
    seq  bigint PRIMARY KEY,
    prev bytea NOT NULL,
    hash bytea NOT NULL,
    body text NOT NULL
);

-- The keys that each recent commit changed, from which a server brings its cache up to another's commits.
CREATE TABLE vaduno_turns (
    first_seq bigint PRIMARY KEY,
    keys      bytea[] NOT NULL
);

-- Derived from the journal. Spare room in each page lets a running total be updated in place.
CREATE TABLE vaduno_index (
    key   bytea PRIMARY KEY,
    value bytea NOT NULL
) WITH (fillfactor = 70);
