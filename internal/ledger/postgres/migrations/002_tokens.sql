CREATE TABLE vaduno_tokens (
    id          text PRIMARY KEY,
    secret_hash bytea NOT NULL UNIQUE,
    name        text NOT NULL,
    role        text NOT NULL CHECK (role IN ('member', 'admin', 'owner')),
    agent       text NOT NULL,
    workspace   text NOT NULL,
    issued_at   timestamptz NOT NULL DEFAULT now(),
    revoked     boolean NOT NULL DEFAULT false
);
