package claude

import (
	"path/filepath"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const recordsFile = "registrations.json"

// record notes in a home that init registered it in a settings file. Only init and uninstall remove a record,
// so a registration that is gone while its record remains was not removed by the owner.
type record struct {
	File string `json:"file"`
	Home string `json:"home"`
	Via  string `json:"via"`
}

// recordsOf gives the records of a home, without any that were copied from another home.
func recordsOf(home string) (records []record) {
	data, err := hookfile.Content(filepath.Join(home, recordsFile))
	if err != nil || wire.Decode(data, &records) != nil {
		return nil
	}
	return slices.DeleteFunc(records, func(r record) bool { return r.Home != home })
}

// remember adds a record, in place of any earlier one for the same file.
func remember(r record) error {
	others := slices.DeleteFunc(recordsOf(r.Home), func(old record) bool { return old.File == r.File })
	return saveRecords(r.Home, append(others, r))
}

// forget removes the records of a file from the given home, and from every home that the file registers. It comes
// before the file is changed, because a running session refuses the change while a record remains.
func forget(f hookfile.Loaded, home string) (n host.Notes) {
	homes := []string{home}
	for _, h := range f.Hooks {
		homes = append(homes, filepath.FromSlash(h.Home))
	}
	ofFile := func(r record) bool { return r.File == f.Path }
	for _, home := range slices.Compact(homes) {
		records := recordsOf(home)
		if !slices.ContainsFunc(records, ofFile) {
			continue
		}
		if err := saveRecords(home, slices.DeleteFunc(records, ofFile)); err != nil {
			n.Add("Warning: running sessions keep the earlier registration until they restart (%v).", err)
		}
	}
	return n
}

func saveRecords(home string, records []record) error {
	data, err := wire.Encode(records)
	if err != nil {
		return err
	}
	return disk.Replace(filepath.Join(home, recordsFile), append(data, '\n'), 0o600)
}
