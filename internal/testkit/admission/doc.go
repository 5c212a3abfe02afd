// Package admission has only tests. They check which requests the meter lets out and what it counts for them, through
// the two programs and on the starter config.
package admission
