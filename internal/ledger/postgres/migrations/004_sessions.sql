CREATE TABLE vaduno_sessions (
    secret_hash bytea PRIMARY KEY,
    token_id    text NOT NULL REFERENCES vaduno_tokens,
    expires_at  timestamptz NOT NULL
);
