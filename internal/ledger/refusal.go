package ledger

// Refusal is the error of a transaction that could read the ledger and chose not to commit.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }
func (r Refusal) Unwrap() error { return r.Err }
