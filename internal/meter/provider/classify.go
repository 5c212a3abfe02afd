package provider

import (
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/meter/paid"
)

// Class says how the meter treats a request.
type Class int

const (
	// Free is a request that is not billed by use.
	Free Class = iota
	// Priced is a request for [NewQuote].
	Priced
	// Unpriced is a request that may cost money, and needs a person.
	Unpriced
)

// endpoint is one kind of priced call. It is known by its path and not by its host, because most providers also speak
// another's dialect.
type endpoint struct {
	suffixes []string
	// ask reads a request's top-level fields.
	ask func(*request) error
	// read takes in a whole response, or one event of a stream.
	read func(*reading, string)
	// lists is set if a stream may come as one JSON array.
	lists bool
	// embeds is set if the call writes no tokens.
	embeds bool
	// media is set for images and audio, which have a price only where the table has one.
	media bool
}

var endpoints = []*endpoint{
	{suffixes: []string{"/chat/completions"}, ask: askChat, read: readOpenAI},
	{suffixes: []string{"/completions"}, ask: askCompletions, read: readOpenAI},
	{suffixes: []string{"/responses", "/responses/compact"}, ask: askResponses, read: readOpenAI},
	{suffixes: []string{"/embeddings"}, ask: askEmbeddings, read: readOpenAI, embeds: true},
	{suffixes: []string{"/v1/messages"}, ask: askMessages, read: readAnthropic},
	{suffixes: []string{":generateContent", ":streamGenerateContent"}, ask: askGemini, read: readGemini, lists: true},
	{suffixes: []string{":embedContent", ":batchEmbedContents"}, ask: askGeminiEmbeddings, read: readGemini, embeds: true},
	{suffixes: []string{"/images/generations", "/images/edits", "/images/variations"}, ask: askImages, read: readImages, media: true},
	{suffixes: []string{"/audio/speech"}, ask: askSpeech, media: true},
	{suffixes: []string{"/audio/transcriptions", "/audio/translations"}, ask: askTranscript, read: readTranscript, media: true},
}

func endsInAny(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}

func startsWithAny(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func endpointOf(path string) *endpoint {
	for _, e := range endpoints {
		if endsInAny(path, e.suffixes...) {
			return e
		}
	}
	return nil
}

// Classify sorts a request to a provider, without reading its body.
func Classify(p paid.Provider, r *http.Request) Class {
	switch path := path.Clean(r.URL.Path); {
	case onSubscription(p, r):
		return Free
	case opensSocket(r) || replacesMethod(r):
		return Unpriced
	case r.Method == http.MethodGet || r.Method == http.MethodHead || r.Method == http.MethodOptions || r.Method == http.MethodDelete:
		return Free
	case strings.Contains(r.URL.Path, "/..") || strings.ContainsAny(path, ";?#%\\\x00"):
		return Unpriced // Servers disagree about where such a path leads.
	case r.Method == http.MethodPost && endpointOf(path) != nil:
		return Priced
	case costsNothing(p, path):
		return Free
	}
	return Unpriced
}

// opensSocket reports whether a request opens a WebSocket. HTTP/2 does so with CONNECT.
func opensSocket(r *http.Request) bool {
	return r.Method == http.MethodConnect || strings.Contains(strings.ToLower(strings.Join(r.Header["Upgrade"], ",")), "websocket")
}

// replacesMethod reports whether a header or a parameter names another method, as Google's and Azure's servers allow.
func replacesMethod(r *http.Request) bool {
	return r.Header["X-Http-Method-Override"] != nil || r.Header["X-Http-Method"] != nil || r.Header["X-Method-Override"] != nil ||
		strings.ContainsAny(r.URL.RawQuery, "$%") && r.URL.Query().Has("$httpMethod")
}

// onSubscription reports whether the only credential is the OAuth token of a Claude subscription. A gateway may pay
// with a key of its own, so this holds only at Anthropic's own host.
func onSubscription(p paid.Provider, r *http.Request) bool {
	bearer := r.Header["Authorization"]
	return p.ID == "anthropic" && len(bearer) == 1 && strings.HasPrefix(bearer[0], "Bearer sk-ant-oat") &&
		strings.Join(r.Header["X-Api-Key"], "") == ""
}

func costsNothing(p paid.Provider, path string) bool {
	return endsInAny(path,
		"/cancel", ":cancel", "/pause", "/hangup", "/reject",
		"/count_tokens", "/responses/input_tokens", ":countTokens", ":countTextTokens", ":countMessageTokens", "/tokenize", "/tokenize-text",
		"/moderations",
		"/v1/files", "/v1beta/files", "/v1alpha/files", "/openai/files", "/v1/files/upload", "/uploads",
	) ||
		strings.Contains(path, "/uploads/") && endsInAny(path, "/parts", "/complete") ||
		p.Dialect == paid.OpenAI && path == "/v1/traces/ingest" ||
		p.Dialect == paid.Anthropic && startsWithAny(path,
			"/api/event_logging/", "/api/eval/", "/api/claude_code/metrics", "/api/claude_cli_feedback", "/v1/oauth/token")
}
