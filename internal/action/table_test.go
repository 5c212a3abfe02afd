package action_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"net/url"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/action"
	"github.com/vaduno/vaduno-hook/internal/policy"
)

func rowOf(t *testing.T, name string) action.Row {
	t.Helper()
	rows := slices.DeleteFunc(action.Table(), func(row action.Row) bool { return row.In.Name() != name })
	if len(rows) != 1 {
		t.Fatalf("%s has %d rows in the table", name, len(rows))
	}
	return rows[0]
}

func TestEveryActionHasOneRowThatFitsItsInput(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	actions := 0
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			method, ok := decl.(*ast.FuncDecl)
			if !ok || method.Recv == nil || method.Name.Name != "run" {
				continue
			}
			actions++
			row := rowOf(t, method.Recv.List[0].Type.(*ast.Ident).Name)
			id, _ := row.In.FieldByName("ID")
			if strings.Contains(row.Route, "{id}") != (id.Tag == `json:"-"`) {
				t.Errorf("%s and the ID of %s do not fit each other", row.Route, row.In)
			}
			for name := range row.Parameters() {
				if _, err := row.Decode("", url.Values{name: {"1"}}, nil); err != nil {
					t.Errorf("%s: %v", row.Route, err)
				}
			}
		}
	}
	if actions == 0 {
		t.Error("no action was found")
	}
}

func TestAnInputArrivesAsItWasSent(t *testing.T) {
	for _, in := range []any{
		action.Unfreeze{},
		action.ShowEntry{ID: "a/../b?c#d%"},
		action.Refund{ID: "..", Amount: new(policy.Unit)},
		action.SetPool{Workspace: "w", Amount: new(policy.Amount(0))},
		action.ListGrants{},
		action.ListGrants{Ref: new("")},
		action.ListEvents{Words: "a&b=c", Limit: new(uint64(0)), Wait: true},
		action.Report{Filter: action.Filter{Month: "2026-12", Where: map[string]string{"agent": "", "model": "m"}}},
	} {
		row := rowOf(t, reflect.TypeOf(in).Name())
		m, err := row.Encode(in)
		if err != nil || path.Clean(m.Path) != m.Path {
			t.Fatalf("%+v is sent to %s (%v)", in, m.Path, err)
		}
		id := ""
		if at := slices.Index(strings.Split(row.Route, "/"), "{id}"); at >= 0 {
			id, _ = url.PathUnescape(strings.Split(m.Path, "/")[at])
		}
		query, _ := url.ParseQuery(m.Query.Encode())
		if got, err := row.Decode(id, query, m.Body); err != nil || !reflect.DeepEqual(got, in) {
			t.Errorf("%#v arrives as %#v (%v)", in, got, err)
		}
	}
}
