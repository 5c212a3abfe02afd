package action_test

import (
	"bytes"
	"encoding"
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"text/template"
	"time"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

var update = flag.Bool("update", false, "write docs/reference/api.md")

func TestTheReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/reference/api.md"
	var want bytes.Buffer
	if err := template.Must(template.ParseFiles("testdata/api.md.tmpl")).Execute(&want, describeTable(t)); err != nil {
		t.Fatal(err)
	}
	if *update {
		if err := os.WriteFile(path, want.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("docs/reference/api.md is stale (%v): run go test ./internal/action -run %s -update", err, t.Name())
	}
}

// reference is what the template shows.
type reference struct {
	Actions []describedAction
	Objects []describedObject
	// mentioned lists the structs that some field has, in the order in which they were met.
	mentioned []reflect.Type
}

type describedAction struct{ Name, Anchor, Route, Roles, Doc, InputKind, Input, Output string }

type describedObject struct{ Name, Fields string }

func describeTable(t *testing.T) *reference {
	r := &reference{}
	for _, row := range action.Table() {
		r.Actions = append(r.Actions, r.describe(row))
	}
	for i := 0; i < len(r.mentioned); i++ { // Describing an object may mention more.
		object := r.mentioned[i]
		if slices.ContainsFunc(r.Objects, func(o describedObject) bool { return o.Name == object.Name() }) {
			t.Errorf("two objects of the API are named %s", object.Name())
		}
		r.Objects = append(r.Objects, describedObject{object.Name(), strings.Join(r.fields(object, "?"), ", ")})
	}
	slices.SortFunc(r.Objects, func(a, b describedObject) int { return strings.Compare(a.Name, b.Name) })
	return r
}

func (r *reference) describe(row action.Row) describedAction {
	a := describedAction{
		Name: row.In.Name(), Anchor: strings.ToLower(row.In.Name()), Route: row.Route,
		Roles: strings.Join(row.Roles, ", "), Doc: row.Doc, InputKind: "Query",
	}
	var input []string
	for name, field := range row.Parameters() {
		if field.Type.Kind() == reflect.Map {
			field.Type = field.Type.Elem()
		}
		input = append(input, fmt.Sprintf("`%s` %s", name, r.typeName(field.Type)))
	}
	if !row.IsGet() {
		a.InputKind = "Body"
		input = slices.DeleteFunc(r.fields(row.In, ""), func(f string) bool { return strings.HasPrefix(f, "`shown`") })
	}
	a.Input = strings.Join(input, ", ")
	// The action package's own structs only wrap a record or a list, so their fields are shown in place.
	if row.Out.PkgPath() == row.In.PkgPath() {
		a.Output = strings.Join(r.fields(row.Out, "?"), ", ")
	} else {
		a.Output = r.typeName(row.Out)
	}
	return a
}

// fields describes the members of a struct's JSON. It adds a mark to those that are left out when they are empty.
func (r *reference) fields(t reflect.Type, mark string) (all []string) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case !field.IsExported() || name == "-":
		case name == "" && field.Type.Kind() == reflect.Map:
			all = append(all, "any key of a report")
		case name == "":
			all = append(all, r.fields(field.Type, mark)...)
		case options == "omitzero":
			all = append(all, fmt.Sprintf("`%s`%s %s", name, mark, r.typeName(field.Type)))
		default:
			all = append(all, fmt.Sprintf("`%s` %s", name, r.typeName(field.Type)))
		}
	}
	return all
}

func (r *reference) typeName(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return r.typeName(t.Elem())
	case t == reflect.TypeFor[policy.Amount]():
		return "amount"
	case t == reflect.TypeFor[policy.Span]():
		return "span"
	case t == reflect.TypeFor[time.Time]():
		return "time"
	case kind == reflect.String || t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return "text"
	case kind == reflect.Bool:
		return "switch"
	case kind == reflect.Slice:
		return "list of " + r.typeName(t.Elem())
	case kind == reflect.Map:
		return "map of " + r.typeName(t.Elem())
	case kind == reflect.Struct:
		if !slices.Contains(r.mentioned, t) {
			r.mentioned = append(r.mentioned, t)
		}
		return fmt.Sprintf("[%s](#%s-object)", t.Name(), strings.ToLower(t.Name()))
	}
	return "number"
}
