package postgres

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/vaduno/vaduno-hook/internal/actor"
)

// ErrNoToken is the error for a secret or an id that finds no token.
var ErrNoToken = errors.New("no such token")

const tokenColumns = "id, name, role, agent, workspace, issued_at, revoked"

// A secret has 130 random bits, so a fast hash is enough.
func hashOf(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func (s *Store) token(ctx context.Context, query string, args ...any) (actor.Token, error) {
	rows, _ := s.pool.Query(ctx, query, args...)
	t, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[actor.Token])
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNoToken
	}
	return t, err
}

// IssueToken stores a token and gives its secret, which cannot be recovered later.
func (s *Store) IssueToken(ctx context.Context, t actor.Token) (actor.Token, string, error) {
	secret := "vdn_" + rand.Text()
	t, err := s.token(ctx, "INSERT INTO vaduno_tokens (id, secret_hash, name, role, agent, workspace) "+
		"VALUES ($1, $2, $3, $4, $5, $6) RETURNING "+tokenColumns,
		"tok_"+strings.ToLower(rand.Text()[:10]), hashOf(secret), t.Name, t.Role, t.Agent, t.Workspace)
	return t, secret, err
}

// TokenOf finds the token of a secret, which may have been revoked. Nothing is cached, so a revocation holds at once on
// every server.
func (s *Store) TokenOf(ctx context.Context, secret string) (actor.Token, error) {
	return s.token(ctx, "SELECT "+tokenColumns+" FROM vaduno_tokens WHERE secret_hash = $1", hashOf(secret))
}

// Token finds a live token by its id.
func (s *Store) Token(ctx context.Context, id string) (actor.Token, error) {
	return s.token(ctx, "SELECT "+tokenColumns+" FROM vaduno_tokens WHERE id = $1 AND NOT revoked", id)
}

// RevokeToken ends a token.
func (s *Store) RevokeToken(ctx context.Context, id string) (actor.Token, error) {
	return s.token(ctx, "UPDATE vaduno_tokens SET revoked = true WHERE id = $1 RETURNING "+tokenColumns, id)
}

// Tokens lists every token, oldest first.
func (s *Store) Tokens(ctx context.Context) ([]actor.Token, error) {
	rows, _ := s.pool.Query(ctx, "SELECT "+tokenColumns+" FROM vaduno_tokens ORDER BY issued_at, id")
	return pgx.CollectRows(rows, pgx.RowToStructByPos[actor.Token])
}
