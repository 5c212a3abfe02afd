package doctor

import (
	"fmt"
	"path/filepath"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hosts"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
)

// Uncounted gives a sentence for each host that runs a home's hook, and whose own use of its model no cap or freeze
// holds. It adds what recent sessions have found out about themselves.
func Uncounted(home, project string) (sentences []string) {
	project, _ = filepath.Abs(project)
	c, _ := config.Load(home)
	for _, h := range hosts.Installable() {
		var why string
		switch {
		case h.OwnUse == nil:
		case c == nil:
			continue
		case !c.MeterSessions:
			why = ", because sessions are not metered"
		case !c.MeterAgent:
			why = ", because [meter] has agent = false"
		default:
			continue
		}
		registered, _ := h.Installer.Runs(host.Target{Project: project}, home)
		if registered {
			sentences = append(sentences, fmt.Sprintf(
				"%s's own model use is not counted or stopped%s. To cap it, start it with 'vaduno-hook run -- %s'.",
				h.Title, why, h.Name))
		}
	}
	return append(sentences, meterctl.Uncounted(home)...)
}
