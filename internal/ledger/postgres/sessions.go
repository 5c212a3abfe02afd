package postgres

import (
	"context"
	"time"

	"github.com/vaduno/vaduno-hook/internal/actor"
)

// OpenSession lets a browser's secret stand for a token for some time, on every server. Only the secret's hash is
// stored.
func (s *Store) OpenSession(ctx context.Context, secret, tokenID string, lifetime time.Duration) error {
	_, err := s.pool.Exec(ctx, `WITH expired AS (DELETE FROM vaduno_sessions WHERE expires_at < now())
		INSERT INTO vaduno_sessions VALUES ($1, $2, now() + $3::interval)`, hashOf(secret), tokenID, lifetime)
	return err
}

// TokenOfSession finds the token, live or revoked, that a browser signed in with.
func (s *Store) TokenOfSession(ctx context.Context, secret string) (actor.Token, error) {
	return s.token(ctx, "SELECT "+tokenColumns+" FROM vaduno_tokens JOIN vaduno_sessions s ON token_id = id WHERE "+
		"s.secret_hash = $1 AND expires_at > now()", hashOf(secret))
}

// EndSession signs a browser out.
func (s *Store) EndSession(ctx context.Context, secret string) error {
	_, err := s.pool.Exec(ctx, "DELETE FROM vaduno_sessions WHERE secret_hash = $1", hashOf(secret))
	return err
}
