package price

import (
	"regexp"
	"strings"
)

// Mode is a way of serving a call that changes its price. The zero Mode is the standard one.
type Mode struct {
	// Tier is empty, or a name such as "priority", "flex", "fast" or "ultrafast".
	Tier string
	// Region is empty or [Regional].
	Region string
}

// Regional is the region of a call that is kept within one part of the world.
const Regional = "regional"

// tierNames gives the one spelling of each tier that providers name.
var tierNames = map[string]string{
	"": "", "auto": "", "default": "", "standard": "", "standard_only": "", "on_demand": "", "scale": "",
	"unspecified": "", "priority": "priority", "flex": "flex", "fast": "fast", "ultrafast": "ultrafast",
}

var plainName = regexp.MustCompile(`^[a-z_]{1,32}$`)

// TierOf gives the tier that a request or an answer names as its service tier or speed. The result does not refer to
// the argument's memory, and is safe to store and show.
func TierOf(name string) string {
	name = strings.TrimPrefix(strings.ToLower(name), "service_tier_")
	tier, known := tierNames[name]
	switch {
	case known:
		return tier
	case plainName.MatchString(name):
		return strings.Clone(name)
	}
	return "other"
}

// regionalHosts are the endings of the hosts that keep a call within one region.
var regionalHosts = [...]string{".api.openai.com", ".api.x.ai"}

// RegionOf gives the region of a call to a host. The geo is Anthropic's inference_geo, or empty.
func RegionOf(host, geo string) string {
	for _, ending := range regionalHosts {
		if strings.HasSuffix(host, ending) {
			return Regional
		}
	}
	if geo == "" || geo == "global" || geo == "not_available" {
		return ""
	}
	return Regional
}
