package doctor

import (
	"bytes"
	"context"

	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
)

// catch says whether a run sees the programs that obey no proxy. Other checks report a vaduno-server that does not run.
func (e *exam) catch(ctx context.Context, home string) {
	why, err := meterctl.Ask(ctx, "meter", "catch", "--home", home)
	switch {
	case err != nil:
	case len(why) > 0:
		e.Add(host.Note, "catch", "", "Under 'vaduno-hook run', %s", bytes.TrimSpace(why))
	default:
		e.Add(host.OK, "catch", "", "'vaduno-hook run' catches every connection to port 443.")
	}
}
