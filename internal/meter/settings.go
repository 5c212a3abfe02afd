package meter

import (
	"cmp"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/engine"
	"github.com/vaduno/vaduno-hook/internal/meter/meterctl"
	"github.com/vaduno/vaduno-hook/internal/meter/paidhosts"
	"github.com/vaduno/vaduno-hook/internal/meter/price"
	sent "github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/resolve"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/team"
)

// settings is the config as the meter needs it for each request.
type settings struct {
	engine  *engine.Engine
	joined  bool
	noCatch bool
	hosts   paidhosts.Hosts
	rules   *resolve.Rules
	// endpoints and prices are read on first use, because that would take a quarter of a run's start.
	endpoints func() []sent.Endpoint
	prices    func() (*price.Book, error)
	// table is when a file in the meter's folder was last replaced, as a new price table is.
	table time.Time
}

// settingsLife is how long the meter goes without looking at the config's file.
const settingsLife = 250 * time.Millisecond

type settingsCache struct {
	home    string
	mu      sync.Mutex
	current atomic.Pointer[settings]
	checked atomic.Pointer[time.Time]
}

func (c *settingsCache) get() *settings {
	fresh := func() bool { at := c.checked.Load(); return at != nil && time.Since(*at) < settingsLife }
	if !fresh() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !fresh() {
			s := c.current.Load()
			if s == nil || s.outdated() {
				c.current.Store(loadSettings(c.home))
			}
			c.checked.Store(new(time.Now()))
		}
	}
	return c.current.Load()
}

func (s *settings) outdated() bool {
	e := s.engine
	return e.Invalid != nil || !e.Config.Current() || s.joined != team.Joined(e.Home) ||
		!s.table.Equal(tableTime(e.Home))
}

func tableTime(home string) time.Time {
	info, err := os.Stat(meterctl.Dir(home))
	if err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// starter stands in for a config that was never valid. It only tells paid requests from free ones: the guard denies the
// paid.
var starter = sync.OnceValue(func() *config.Config {
	c, _ := config.Parse("starter", config.Starter("USD"))
	return c
})

func loadSettings(home string) *settings {
	s := &settings{joined: team.Joined(home), table: tableTime(home), engine: engine.Open(home)}
	c := s.engine.Config
	if c == nil {
		c = starter()
	}
	own, err := c.Meter()
	s.hosts, s.rules, s.noCatch = own.Hosts, c.Rules, own.NoCatch
	s.endpoints = sync.OnceValue((*rules.Set)(c.Rules).Endpoints)
	s.prices = sync.OnceValues(func() (*price.Book, error) {
		book, openErr := price.Open(home, own.Prices)
		return book, cmp.Or(err, openErr)
	})
	return s
}

// hasRule reports whether an http rule may apply to a request.
func (s *settings) hasRule(method, host, url string) bool {
	if !s.hosts.HasRules(host) {
		return false
	}
	req := sent.Sent(method, url, nil, nil)
	return slices.ContainsFunc(s.endpoints(), func(e sent.Endpoint) bool { return e.Covers(req) })
}
