package provider

// listScanner is the place in a JSON array whose bytes arrive in pieces. Gemini streams such an array without alt=sse.
// A JSON decoder would need a goroutine for each stream, because it waits for its input.
type listScanner struct {
	open, inString, escaped bool
	depth                   int
}

// elements reads each whole element of the array, and gives the rest.
func (w *watcher) elements(data []byte) (rest []byte) {
	l := &w.list
	for i := w.searched; i < len(data); i++ {
		switch c := data[i]; {
		case l.inString:
			l.inString, l.escaped = l.escaped || c != '"', !l.escaped && c == '\\'
		case c == '"':
			l.inString = true
		case c == '[' || c == '{':
			if l.depth++; l.depth == 2 {
				data, i = data[i:], 0
			}
			l.open = true
		case c == ']' || c == '}':
			switch l.depth--; l.depth {
			case 1:
				if element := data[:i+1]; isJSON(element) {
					w.endpoint.read(&w.reading, view(element))
				} else {
					w.bad, w.counted = true, false
				}
				data, i = data[i+1:], -1
			case 0:
				w.settle(true)
				return nil
			}
		}
	}
	w.searched = len(data)
	return data
}
