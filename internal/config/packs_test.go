package config

import (
	"slices"
	"testing"

	"github.com/vaduno/vaduno-hook/resolve/packs"
)

func TestDefaultFollowsTheBuiltInPacks(t *testing.T) {
	without := func(names ...string) []string {
		return slices.DeleteFunc(packs.Default(), func(name string) bool { return slices.Contains(names, name) })
	}
	for list, want := range map[string]struct{ on, off []string }{
		`["default"]`:                      {on: without()},
		`["default", "aws", "operations"]`: {on: append(without(), "operations")},
		`["-aws", "default"]`:              {on: without("aws")},
		`["stripe", "-aws"]`:               {on: []string{"stripe"}, off: without("stripe", "aws")},
	} {
		c, err := Parse("test.toml", []byte("version = 1\npacks = "+list))
		if err != nil {
			t.Fatal(err)
		}
		on, _ := c.RulesOn()
		if !slices.Equal(on, want.on) || !slices.Equal(c.PacksOff(), want.off) {
			t.Errorf("%s: on %q, off %q", list, on, c.PacksOff())
		}
	}
	for _, name := range []string{"-default", "-asw", "defaults"} {
		_, err := Parse("test.toml", []byte("version = 1\npacks = ['"+name+"']"))
		if err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}
