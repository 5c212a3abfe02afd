package dialect

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"io"
	"regexp"
	"strconv"
	"strings"
)

const (
	// maxPDF is the most bytes of a PDF that are decoded, and the most that are then decompressed.
	maxPDF           = 16 << 20
	maxObjectStreams = 4096
)

var (
	pageObject   = regexp.MustCompile(`/Type\s*/Page\b`)
	pageCount    = regexp.MustCompile(`/Count\s+(\d{1,9})`)
	objectStream = regexp.MustCompile(`/ObjStm(?s:.*?)stream\r?\n`)
)

// countPages gives the most pages that a PDF in base64 can have, with or without the start of a data URL. It gives zero
// if it cannot tell.
func countPages(encoded string) int64 {
	encoded = encoded[strings.IndexByte(encoded, ',')+1:]
	if !strings.HasPrefix(encoded, "JVBER") || len(encoded) > maxPDF { // %PDF
		return 0
	}
	encoding := base64.RawStdEncoding
	if strings.Contains(encoded, "-") || strings.Contains(encoded, "_") {
		encoding = base64.RawURLEncoding
	}
	pdf, err := encoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
	if err != nil {
		return 0
	}
	packed, ok := unpackObjects(pdf)
	if !ok {
		return 0
	}
	// A tree may list one page many times, or understate its count, so the higher figure holds.
	var objects, stated int64
	for _, text := range [][]byte{pdf, packed} {
		eachMatch(pageObject, text, func([]byte, []byte) { objects++ })
		eachMatch(pageCount, text, func(match, _ []byte) {
			n, _ := strconv.ParseInt(string(bytes.TrimSpace(match[len("/Count"):])), 10, 64)
			stated = max(stated, n)
		})
	}
	return max(objects, stated)
}

// unpackObjects gives the contents of a PDF's compressed lists of objects, and reports whether it could read them all.
func unpackObjects(pdf []byte) (objects []byte, ok bool) {
	var all bytes.Buffer
	streams := 0
	ok = true
	eachMatch(objectStream, pdf, func(_, rest []byte) {
		streams++
		ok = ok && streams <= maxObjectStreams
		if !ok {
			return
		}
		stream, err := zlib.NewReader(bytes.NewReader(rest))
		if err == nil {
			_, err = all.ReadFrom(io.LimitReader(stream, int64(maxPDF-all.Len())))
		}
		ok = err == nil && all.Len() < maxPDF
	})
	return all.Bytes(), ok
}

// eachMatch visits each match of a pattern, with the text that follows it.
func eachMatch(pattern *regexp.Regexp, text []byte, visit func(match, rest []byte)) {
	for at := pattern.FindIndex(text); at != nil; at = pattern.FindIndex(text) {
		visit(text[at[0]:at[1]], text[at[1]:])
		text = text[at[1]:]
	}
}
