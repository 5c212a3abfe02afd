package providers

import (
	"fmt"
	"io"
	"net/http"

	"github.com/coder/websocket"
)

// EchoHost is a host that is not paid.
//
//   - /ws is a WebSocket that sends each message back.
//   - /stream sends the event "first", and sends "last" only once /next has been asked for. So a proxy that holds a
//     stream back never lets it end.
//   - Every other path answers with the request's HTTP version, a space, and its body.
const EchoHost = "echo.example"

func echo() http.Handler {
	mux, next := http.NewServeMux(), make(chan struct{})
	mux.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		fmt.Fprintf(w, "%s %s", req.Proto, body)
	})
	mux.HandleFunc("/stream", func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: first\n\n")
		_ = http.NewResponseController(w).Flush()
		select {
		case <-next:
			fmt.Fprint(w, "data: last\n\n")
		case <-req.Context().Done():
		}
	})
	mux.HandleFunc("/next", func(_ http.ResponseWriter, req *http.Request) {
		select {
		case next <- struct{}{}:
		case <-req.Context().Done():
		}
	})
	mux.HandleFunc("/ws", func(w http.ResponseWriter, req *http.Request) {
		conn, err := websocket.Accept(w, req, nil)
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		for {
			kind, message, err := conn.Read(req.Context())
			if err != nil || conn.Write(req.Context(), kind, message) != nil {
				return
			}
		}
	})
	return mux
}
