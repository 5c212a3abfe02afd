package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
)

const codesIntroduction = `# Codes

A code says why a call was denied, or why a person is asked. A denial's reason starts with ` + "`vaduno: CODE`" + `.
`

// codesPage gives a table for each block of constants in a file, from their comments.
func codesPage(path string) (string, error) {
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	if err != nil {
		return "", err
	}
	var page strings.Builder
	for _, declaration := range file.Decls {
		block, ok := declaration.(*ast.GenDecl)
		if !ok || block.Tok != token.CONST {
			continue
		}
		fmt.Fprintf(&page, "\n%s\n| Code | Means that |\n|---|---|\n", block.Doc.Text())
		for _, spec := range block.Specs {
			constant := spec.(*ast.ValueSpec)
			opening := constant.Names[0].Name + " means that "
			meaning, found := strings.CutPrefix(constant.Doc.Text(), opening)
			code, isLiteral := constant.Values[0].(*ast.BasicLit)
			if !found || !isLiteral {
				return "", fmt.Errorf("%s: a code needs a literal value, and a comment that starts %q", path, opening)
			}
			fmt.Fprintf(&page, "| `%s` | %s |\n", strings.Trim(code.Value, `"`), cell(meaning))
		}
	}
	return codesIntroduction + page.String(), nil
}
