// Package resolve tells what a tool call would spend.
package resolve

import "github.com/vaduno/vaduno-hook/internal/resolve"

type Call = resolve.Call

var Parse = resolve.Parse
