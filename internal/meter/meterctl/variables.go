package meterctl

import (
	"bytes"
	"cmp"
	"fmt"
	"os"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// Variable is one setting that puts a process under the meter.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Separator, if set, makes the variable a list. Value then goes in front of what the list already holds.
	Separator string `json:"separator,omitzero"`
}

// Script names the file that sets a session's variables. It can run any number of times in bash or zsh.
func (f Folder) Script() string { return f.file("variables.sh") }

// List names the file that has the same variables as JSON.
func (f Folder) List() string { return f.file("variables.json") }

// Publish gives the session's next commands these variables.
func (f Folder) Publish(variables []Variable) error {
	var script []byte
	for _, v := range variables {
		script = fmt.Appendln(script, v.export())
	}
	list, err := wire.Encode(variables)
	return cmp.Or(err, keep(f.List(), list), keep(f.Script(), script))
}

func (v Variable) export() string {
	if v.Separator == "" {
		return "export " + v.Name + "=" + text.Quote(v.Value)
	}
	// A list gets the value in front, unless it holds it already.
	const list = `case %[3]s"${%[1]s-}"%[3]s in *%[3]s%[2]s%[3]s*) export %[1]s ;; ` +
		`%[3]s%[3]s) export %[1]s=%[2]s ;; *) export %[1]s=%[2]s%[3]s"$%[1]s" ;; esac`
	return fmt.Sprintf(list, v.Name, text.Quote(v.Value), text.Quote(v.Separator))
}

// Variables gives what was last published. It is empty if the session's commands are not under a proxy of ours.
func (f Folder) Variables() (variables []Variable) {
	list, _ := os.ReadFile(f.List())
	_ = wire.Decode(list, &variables)
	return variables
}

// keep writes a file unless it already has that content, so that a meter can start again on a full disk.
func keep(path string, content []byte) error {
	old, err := os.ReadFile(path)
	if err == nil && bytes.Equal(old, content) {
		return nil
	}
	return disk.Replace(path, content, 0o600)
}
