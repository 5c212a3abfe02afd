package notify

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/fault"
)

// Destination is one URL, or the command.
type Destination struct {
	// Name may be printed. URL and Command may not, since they hold credentials.
	Name, URL string
	Command   []string
}

// ID tells destinations apart, whatever their place in the config, and shows no credential.
func (to Destination) ID() string {
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(to.URL+"\x00"+strings.Join(to.Command, "\x00"))))
}

// Destinations lists where the settings send notices.
func Destinations(settings config.Notify) (all []Destination) {
	for i, address := range settings.URLs {
		service, _, _ := strings.Cut(address, ":")
		all = append(all, Destination{Name: fmt.Sprintf("URL %d (%s)", i+1, service), URL: address})
	}
	if len(settings.Command) > 0 {
		all = append(all, Destination{Name: "the command", Command: settings.Command})
	}
	return all
}

func (o Outbox) failurePath(to Destination) string { return o.path("failed-" + to.ID()) }

// Remember keeps the error of the latest try at a destination, or forgets it if that try succeeded. The error must be
// safe to print. If the home cannot be written, the failure is only in the sender's log.
func (o Outbox) Remember(to Destination, err error) {
	if err == nil {
		_ = os.Remove(o.failurePath(to))
		return
	}
	_ = os.Mkdir(o.path(""), 0o700)
	_ = disk.Replace(o.failurePath(to), []byte(time.Now().Format(time.RFC3339)+": "+fault.Line(err)), 0o600)
}

// Failures gives a warning for each destination of the settings whose latest notice was not sent.
func (o Outbox) Failures(settings config.Notify) (warnings []string) {
	for _, to := range Destinations(settings) {
		failure, err := disk.Head(o.failurePath(to), 1000)
		if err == nil {
			warnings = append(warnings, fmt.Sprintf("vaduno: Notices are not reaching %s of [notify]. The last try "+
				"failed at %s. 'vaduno-hook notify test' tries again.", to.Name, strings.TrimRight(string(failure),
				".")))
		}
	}
	return warnings
}
