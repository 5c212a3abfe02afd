// Package dashboard is the server's web page: static files that hold no data and load nothing from elsewhere.
package dashboard

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed static
var files embed.FS

// Handler serves the page and its assets.
func Handler() http.Handler {
	static, _ := fs.Sub(files, "static") // It fails only for a name that is not valid.
	return http.FileServerFS(static)
}
