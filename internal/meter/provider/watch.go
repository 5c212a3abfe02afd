package provider

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/goccy/go-json/jsontext"
	"github.com/tmaxmax/go-sse"
)

// Watch reads the bill from a response while the client reads the response. It calls done exactly once: before the end
// of the response is handed on where it can, and at the latest when the body is closed.
func (q *Quote) Watch(res *http.Response, done func(Bill)) {
	switch status := res.StatusCode; {
	case status/100 == 4 || status == http.StatusServiceUnavailable || status == 529:
		done(Bill{Model: q.Model, Exact: true})
		return
	case status/100 == 2 && q.fixed:
		done(Bill{Model: q.Model, Cost: q.Worst, Exact: true})
		return
	}
	coding := codingOf(res.Header)
	if res.StatusCode/100 != 2 || coding != "" && decoders[coding] == nil {
		done(Bill{Model: q.Model, Cost: q.Worst})
		return
	}
	w := &watcher{source: res.Body, done: done, coding: coding, left: res.ContentLength}
	w.Quote, w.streamed = q, strings.HasPrefix(strings.ToLower(res.Header.Get("Content-Type")), "text/event-stream")
	if w.filters = w.streamed && q.dropUsage; w.filters {
		// An event cannot be cut out of a compressed stream, so the client gets this one uncompressed.
		res.Header.Del("Content-Encoding")
		res.Header.Del("Content-Length")
		res.ContentLength = -1
	}
	res.Body = w
}

// watcher is a response's body. It works only inside the client's calls to Read, so it needs no goroutine.
type watcher struct {
	source io.ReadCloser
	// left is the number of bytes that source has yet to give, or negative if that is not known.
	left int64
	// filters is set if the client gets whole events, without the usage. Otherwise it gets the bytes of source.
	filters bool
	coding  string
	decoder io.ReadCloser
	// out holds what the client is yet to read, and err what it gets after that.
	out bytes.Buffer
	err error

	// mu guards the rest, because Close may be called during a Read.
	mu sync.Mutex
	reading
	done func(Bill)
	// held is the body so far, or the start of an event. Its first searched bytes hold no end of an event.
	held     []byte
	searched int
	list     listScanner
	// blind is set once the response cannot be read any further.
	blind bool
}

func (w *watcher) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	// p serves as the scratch space for each step, so an idle stream holds no buffer of its own.
	for w.out.Len() == 0 && w.err == nil {
		if w.coding != "" {
			w.decode(p)
			continue
		}
		n, err := w.source.Read(p)
		if w.left -= int64(n); n > 0 && w.left == 0 && err == nil {
			err = io.EOF
		}
		if w.see(p[:n], err); !w.filters {
			return n, err
		}
		w.err = err
	}
	n, _ := w.out.Read(p)
	if w.out.Len() > 0 {
		return n, nil
	}
	return n, w.err
}

// tap is the source as the decoder reads it. It copies the compressed bytes to the client.
type tap struct{ *watcher }

func (t tap) Read(p []byte) (int, error) {
	if t.out.Len() > maxBody {
		return 0, errors.New("the compressed response holds no data")
	}
	n, err := t.source.Read(p)
	if t.left -= int64(n); !t.filters {
		t.out.Write(p[:n])
	}
	return n, err
}

// decode reads one piece of a compressed body. Once the source has given its last byte it reads all the rest, so that
// the bill comes before that byte.
func (w *watcher) decode(p []byte) {
	var err error
	if w.decoder == nil {
		w.decoder, err = newDecoder(w.coding, tap{w})
	}
	for err == nil {
		var n int
		n, err = w.decoder.Read(p)
		if w.see(p[:n], nil); err == nil && w.blind && !w.filters {
			err = errTooLong
		}
		if err == nil && (w.left != 0 || w.filters) {
			return
		}
	}
	if w.see(nil, err); w.filters {
		w.err = err
	} else {
		w.coding, w.left = "", -1 // Whatever the decoder did not take passes unread.
	}
}

var errTooLong = errors.New("the response is too long to be read")

// see takes in the next plain bytes. An error means that they are the last.
func (w *watcher) see(data []byte, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.blind && len(w.held)+len(data) > maxBody {
		w.pass(w.held)
		w.held, w.blind, w.counted, w.whole = nil, true, false, false
	}
	if w.blind || w.done == nil && !w.filters {
		w.pass(data)
		data, w.held, w.searched = nil, nil, 0
	}
	if len(w.held) > 0 {
		w.held = append(w.held, data...)
		data = w.held
	}
	if w.streamed {
		data = w.events(data)
	} else if w.list.open || w.endpoint.lists && bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		data = w.elements(data)
	}
	if err == nil {
		w.hold(data)
		return
	}
	switch {
	case w.streamed:
		w.event(data) // The last event may lack its blank line.
	case w.list.open:
		w.counted = false // The array was cut short.
	case w.done != nil && isJSON(data):
		w.endpoint.read(&w.reading, view(data))
		w.ended = true
	case w.done != nil:
		w.streamed, w.searched = true, 0 // Some servers give a stream the wrong type.
		w.event(w.events(data))
	}
	w.held, w.blind = nil, true
	w.settle(w.ended || errors.Is(err, io.EOF))
}

// hold keeps the bytes that cannot be read yet.
func (w *watcher) hold(rest []byte) {
	switch {
	case len(rest) == 0 && cap(w.held) > 16<<10:
		w.held = nil
	case len(rest) != len(w.held):
		w.held = append(w.held[:0], rest...)
	}
}

// pass hands plain bytes to a client that gets whole events.
func (w *watcher) pass(data []byte) {
	if w.filters {
		w.out.Write(data)
	}
}

// events handles each whole event, and gives the rest. It only finds the blank lines between events, so that their
// bytes stay as they are.
func (w *watcher) events(data []byte) (rest []byte) {
	for at := w.searched; ; {
		i := bytes.IndexByte(data[at:], '\n')
		if i < 0 {
			w.searched = len(data)
			return data
		}
		at += i + 1
		if line := data[:at]; bytes.HasSuffix(line, []byte("\n\n")) || bytes.HasSuffix(line, []byte("\n\r\n")) {
			w.event(line)
			data, at = data[at:], 0
		}
	}
}

func (w *watcher) event(raw []byte) {
	w.onlyUsage = false
	if mayMatter(view(raw)) {
		text := io.MultiReader(bytes.NewReader(raw), strings.NewReader("\n\n"))
		for event, err := range sse.Read(text, &sse.ReadConfig{MaxEventSize: 2 * maxBody}) {
			if err == nil && isJSON([]byte(event.Data)) {
				w.endpoint.read(&w.reading, event.Data)
			}
		}
	}
	if !w.onlyUsage {
		w.pass(raw)
	}
	// SDKs hang up on the closing event, and their callers go on at once.
	if w.ended || len(raw) < 20 && string(bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("data:")))) == "[DONE]" {
		w.settle(true)
	}
}

// isJSON validates a response. It refuses nesting that is deep enough to exhaust the stack.
func isJSON(data []byte) bool {
	return jsontext.Value(data).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// mayMatter reports whether an event can hold usage or close a stream. Most hold only text, and are not parsed.
func mayMatter(event string) bool {
	for rest := event; ; {
		var found bool
		if _, rest, found = strings.Cut(rest, `"usage`); !found {
			return strings.Contains(event, `"message_stop"`) || strings.Contains(event, "webSearchQueries") || strings.Contains(event, `"error"`)
		}
		if !strings.HasPrefix(strings.TrimLeft(rest, `": `), "null") {
			return true
		}
	}
}

// settle reports the bill, unless that has been done. finished says that the response came to its proper end.
func (w *watcher) settle(finished bool) {
	if done := w.done; done != nil {
		w.done, w.whole = nil, w.whole || finished && w.counted
		done(w.bill(&w.reading))
	}
}

func (w *watcher) Close() error {
	err := w.source.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.settle(false)
	return err
}
