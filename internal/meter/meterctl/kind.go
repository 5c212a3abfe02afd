package meterctl

import "os"

// KindVariable says what kind of run a process is under. A session does not set it.
const KindVariable = "VADUNO_METER_KIND"

// The kinds of run.
const (
	// Uncaught sees the programs that obey the meter's variables.
	Uncaught = "run"
	// Caught sees every connection to port 443.
	Caught = "caught"
)

// Kind gives the kind of the home's run that this process is under. It is empty if there is none.
func Kind(home string) string {
	if !Inside(home) {
		return ""
	}
	return os.Getenv(KindVariable)
}
