package meterctl

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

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

// withdrawProxy takes a dead meter out of the way of the session's next commands, so that free traffic goes on.
// They keep the preloads, which still send paid requests to the meter's address, where they fail.
func (f Folder) withdrawProxy() {
	var variables []Variable
	list, err := os.ReadFile(f.List())
	if err != nil || wire.Decode(list, &variables) != nil {
		return
	}
	address := f.Record().Address
	_, port, _ := strings.Cut(address, ":")
	_ = f.Publish(slices.DeleteFunc(variables, func(v Variable) bool { // The user is warned in any case.
		isProxy := strings.Contains(v.Value, "@"+address) || strings.Contains(v.Value, ".proxyPort="+port)
		return isProxy && v.Name != AddressVariable
	}))
}

// keep gives a file its content, unless it has it already. So a meter can start again on a full disk.
func keep(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	return disk.Replace(path, content, 0o600)
}
