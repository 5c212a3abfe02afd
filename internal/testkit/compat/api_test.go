//go:build unix

package compat_test

import (
	"fmt"
	"go/types"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

var public = []string{"claude", "hooks", "resolve", "resolve/packs", "guard", "guard/policy"}

// api holds a tree's packages by their paths within the module: the public ones, and those whose types they expose.
type api map[string]*types.Package

func loadAPI(t *testing.T, source string, overlay map[string][]byte) api {
	t.Helper()
	var patterns []string
	for _, path := range public {
		patterns = append(patterns, "./"+path)
	}
	loaded := must(packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: source, Overlay: overlay}, patterns...))
	all := api{}
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatalf("%s: %v", p.PkgPath, p.Errors)
		}
		all[within(p.Types)] = p.Types
	}
	for _, exposed := range all.exposed() {
		all[within(exposed.Obj().Pkg())] = exposed.Obj().Pkg()
	}
	return all
}

func within(p *types.Package) string { return strings.TrimPrefix(p.Path(), module+"/") }

// exposed gives the module's types that a user can reach from an exported type, by their packages and names.
// They include the ledger's records, which guard exports as aliases.
func (a api) exposed() map[string]*types.Named {
	found := map[string]*types.Named{}
	var visit func(types.Type)
	visit = func(t types.Type) {
		switch t := types.Unalias(t).(type) {
		case *types.Named:
			if p := t.Obj().Pkg(); p != nil && strings.HasPrefix(p.Path(), module) && found[within(p)+"."+t.Obj().Name()] == nil {
				found[within(p)+"."+t.Obj().Name()] = t
				visit(t.Underlying())
			}
		case *types.Struct:
			for field := range t.Fields() {
				if field.Exported() || field.Embedded() {
					visit(field.Type())
				}
			}
		case interface{ Elem() types.Type }:
			visit(t.Elem())
		}
	}
	for _, path := range public {
		for _, name := range a[path].Scope().Names() {
			if object, isType := a[path].Scope().Lookup(name).(*types.TypeName); isType && object.Exported() {
				visit(object.Type())
			}
		}
	}
	return found
}

// jsonNames gives the name in JSON of each field that has one.
func jsonNames(t *types.Named) map[string]string {
	names := map[string]string{}
	if s, ok := t.Underlying().(*types.Struct); ok {
		for i := range s.NumFields() {
			if name, _, _ := strings.Cut(reflect.StructTag(s.Tag(i)).Get("json"), ","); name != "" && name != "-" {
				names[s.Field(i).Name()] = name
			}
		}
	}
	return names
}

// breaks lists the changes that could break a program written for the old API.
//
// apidiff compares a type of another package only by its name, and ignores struct tags. So it is
// also run on the internal packages, for their exposed types alone, and JSON names are compared here.
func breaks(old, now api) (found []string) {
	exposed, exposedNow := old.exposed(), now.exposed()
	subject := regexp.MustCompile(`\w+`)
	for path := range old {
		if now[path] == nil {
			continue // Its types are gone from a public package, where apidiff reports them.
		}
		for _, change := range apidiff.Changes(old[path], now[path]).Changes {
			if !change.Compatible && (slices.Contains(public, path) || exposed[path+"."+subject.FindString(change.Message)] != nil) {
				found = append(found, path+": "+change.Message)
			}
		}
	}
	for name, t := range exposed {
		if exposedNow[name] == nil {
			continue // apidiff has judged that.
		}
		namesNow := jsonNames(exposedNow[name])
		for field, was := range jsonNames(t) {
			if namesNow[field] != was {
				found = append(found, fmt.Sprintf("%s.%s: no longer %q in JSON", name, field, was))
			}
		}
	}
	slices.Sort(found)
	return found
}

func TestTheReleasedGoAPIStillHolds(t *testing.T) {
	t.Parallel()
	for _, change := range breaks(loadAPI(t, firstRelease.source(t), nil), loadAPI(t, currentSource(), nil)) {
		t.Error(change)
	}
}

// The release is given more API than it had, so going from that to the real release takes API away.
func TestABreakInTheGoAPIIsCaught(t *testing.T) {
	t.Parallel()
	source, overlay := firstRelease.source(t), map[string][]byte{}
	edit := func(file string, oldAndNew ...string) {
		overlay[filepath.Join(source, file)] = []byte(strings.NewReplacer(oldAndNew...).Replace(readFile(source, file)))
	}
	edit("guard/decision.go", "// Verdict is the kind", "func Gone() {}\n\n// Verdict is the kind")
	edit("internal/ledger/event.go",
		"type Denial struct {", "func NeverExposed() {}\n\nfunc (*Entry) Gone() {}\n\ntype Denial struct {\nGone int",
		`json:"settled_at,`, `json:"settled,`)
	larger, released := loadAPI(t, source, overlay), loadAPI(t, source, nil)

	renamed := `internal/ledger.Entry.SettledAt: no longer %q in JSON`
	want := []string{
		"guard: Gone: removed",
		fmt.Sprintf(renamed, "settled"),
		"internal/ledger: (*Entry).Gone: removed",
		"internal/ledger: Denial.Gone: removed",
	}
	if got := breaks(larger, released); !slices.Equal(got, want) {
		t.Errorf("want %q, got %q", want, got)
	}
	if got := breaks(released, larger); !slices.Equal(got, []string{fmt.Sprintf(renamed, "settled_at")}) {
		t.Errorf("an addition must be no break, got %q", got)
	}
}
