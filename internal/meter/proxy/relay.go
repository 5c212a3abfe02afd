package proxy

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"
)

// headersWait is how long a stream's headers wait for its first chunk, so that the two can leave in one write.
const headersWait = 20 * time.Millisecond

// buffers are small, because each open stream keeps one.
var buffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

// relay writes an answer to its client. It holds back no part of a stream.
func relay(w http.ResponseWriter, res *http.Response) error {
	dropHopHeaders(res.Header)
	h := w.Header()
	h["Content-Type"] = nil // Otherwise the server would guess one.
	maps.Copy(h, res.Header)
	w.WriteHeader(res.StatusCode)
	buffer := buffers.Get().(*[16 << 10]byte)
	defer buffers.Put(buffer)
	flusher := w.(http.Flusher)
	streams := res.ContentLength < 0 || strings.HasPrefix(res.Header.Get("Content-Type"), "text/event-stream")
	var n int
	var err error
	if streams {
		n, err = firstChunk(res.Body, buffer[:], flusher)
	} else {
		n, err = res.Body.Read(buffer[:])
	}
	for ; ; n, err = res.Body.Read(buffer[:]) {
		_, writeErr := w.Write(buffer[:n])
		if n > 0 && writeErr != nil {
			return writeErr
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if streams || err != nil {
			flusher.Flush()
		}
		if err != nil {
			return err
		}
	}
	if len(res.Trailer) > 0 {
		// This keeps the server from giving a short answer a length, after which no trailer could follow.
		flusher.Flush()
		for name, values := range res.Trailer {
			h[http.TrailerPrefix+name] = values
		}
	}
	return nil
}

// firstChunk reads the start of a stream. If that takes long, it flushes the headers meanwhile.
func firstChunk(body io.Reader, buffer []byte, flusher http.Flusher) (int, error) {
	flushed := make(chan struct{})
	timer := time.AfterFunc(headersWait, func() {
		flusher.Flush()
		close(flushed)
	})
	defer func() {
		if !timer.Stop() {
			<-flushed
		}
	}()
	return body.Read(buffer)
}
