package protect

import (
	"cmp"

	"github.com/vaduno/vaduno-hook/internal/meter/predict"
	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/text"
)

// evadesMeter judges an HTTP client that sends something to a paid host.
// The rules that read scripts judge those in the same way.
func (r run) evadesMeter() string {
	if r.meter == nil {
		return ""
	}
	inv := r.Invocation
	return first(inv.Requests(), func(req request.Request) string {
		if text.Among(req.Method, "GET HEAD") {
			return ""
		}
		return r.meter.Refusal(r.meter.Request(&inv, req), req.Host)
	})
}

// meteredRun judges the options of 'vaduno-hook run'. Its command is judged as an invocation of its own.
func (r run) meteredRun(options shell.Args) string {
	if options.Has("-h --help") {
		return ""
	}
	other := cmp.Or(r.meter, &predict.Meter{Home: r.Home}).OtherRun(options, r.Steps(), r.dir())
	if other != "" {
		return "it runs 'vaduno-hook run' with " + other
	}
	return r.changeAll(options.Values("--summary -summary"), change{})
}
