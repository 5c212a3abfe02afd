package config

import (
	"fmt"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/rules"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/resolve/packs"
)

// Pack describes a built-in rule file.
type Pack struct {
	Name        string   `json:"name"`
	On          bool     `json:"on"`
	Description string   `json:"description"`
	Sources     []string `json:"sources"`
	Rules       []string `json:"rules"`
	// TOML is given only for a pack that is asked for by name.
	TOML string `json:"toml,omitzero"`
}

// PackSource gives the text of a built-in pack.
func PackSource(name string) ([]byte, error) {
	source, ok := packs.Source(name)
	if !ok {
		return nil, fault.Hint(fmt.Errorf("there is no pack %q", name), "%s", text.Suggest(name, packs.Names()))
	}
	return source, nil
}

// Packs describes the named packs, or all of them if none is named. A nil config has no pack on.
func (c *Config) Packs(names ...string) (found []Pack, err error) {
	on, _ := c.RulesOn()
	byName := len(names) > 0
	if !byName {
		names = packs.Names()
	}
	for _, name := range names {
		source, err := PackSource(name)
		if err != nil {
			return nil, err
		}
		file, _, err := rules.ParseFile(name, source)
		if err != nil {
			return nil, err
		}
		p := Pack{Name: name, On: slices.Contains(on, name), Description: file.Description, Sources: file.Sources}
		for _, r := range file.Rules {
			p.Rules = append(p.Rules, r.Name)
		}
		if byName {
			p.TOML = string(source)
		}
		found = append(found, p)
	}
	return found, nil
}

// PacksOff gives the packs of the default set that the config neither has on nor leaves out by name.
func (c *Config) PacksOff() []string {
	on, _ := c.RulesOn()
	root, err := tomldoc.Parse(FileName, []byte(c.source))
	if err == nil && root.Get("packs") != nil {
		on = append(on, root.Get("packs").Texts()...)
	}
	return slices.DeleteFunc(packs.Default(), func(name string) bool {
		return slices.Contains(on, name) || slices.Contains(on, "-"+name)
	})
}

// RulesOn gives the packs that a config has on, in order, and the number of the owner's own rules.
func (c *Config) RulesOn() (on []string, own int) {
	if c == nil {
		return nil, 0
	}
	for entry := range (*rules.Set)(c.Rules).All() {
		switch r, err := entry.Rule(); {
		case err != nil || r.Pack == "":
			own++
		case !slices.Contains(on, r.Pack):
			on = append(on, r.Pack)
		}
	}
	return on, own
}
