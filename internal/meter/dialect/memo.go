package dialect

import "sync"

// memo is a map of bounded size that is safe for concurrent use. It forgets what was set longest ago.
type memo[K comparable, V any] struct {
	mu           sync.Mutex
	newer, older map[K]V
}

// memoSize is the fewest entries that a memo keeps.
const memoSize = 1 << 14

func (m *memo[K, V]) get(key K) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.find(key)
}

func (m *memo[K, V]) find(key K) (V, bool) {
	value, found := m.newer[key]
	if !found {
		value, found = m.older[key]
	}
	return value, found
}

func (m *memo[K, V]) set(key K, value V) { m.update(key, func(V) V { return value }) }

// update replaces a key's value, or the zero value if it has none, in one step.
func (m *memo[K, V]) update(key K, change func(V) V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, _ := m.find(key)
	if m.newer == nil || len(m.newer) >= memoSize {
		m.newer, m.older = map[K]V{}, m.newer
	}
	m.newer[key] = change(value)
}

func (m *memo[K, V]) forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.newer, key)
	delete(m.older, key)
}
