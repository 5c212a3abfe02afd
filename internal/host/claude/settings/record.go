package settings

import (
	"path/filepath"
	"slices"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/host/hookfile"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

const recordName = "registrations.json"

// Record notes in a home that init registered it in a settings file. Only init and uninstall remove a record,
// so a registration that is gone while its record remains was not removed by the owner.
type Record struct {
	File string `json:"file"`
	Home string `json:"home"`
	Via  string `json:"via"`
}

// Records gives the records of a home, without any that were copied from another home.
func Records(home string) (records []Record) {
	data, err := hookfile.Content(filepath.Join(home, recordName))
	if err != nil || wire.Decode(data, &records) != nil {
		return nil
	}
	return slices.DeleteFunc(records, func(r Record) bool { return r.Home != home })
}

// Remember notes a registration in its home.
func Remember(r Record) error {
	records := Records(r.Home)
	if slices.Contains(records, r) {
		return nil
	}
	return saveRecords(r.Home, append(slices.DeleteFunc(records, func(old Record) bool { return old.File == r.File }), r))
}

// Forget removes the records of a file from the given home, and from every home that the file registers.
func Forget(file View, home string) error {
	homes := []string{home}
	for _, h := range file.Hooks {
		homes = append(homes, filepath.FromSlash(h.Home))
	}
	for _, home := range slices.Compact(homes) {
		records := Records(home)
		if kept := slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return r.File == file.Path }); len(kept) < len(records) {
			if err := saveRecords(home, kept); err != nil {
				return err
			}
		}
	}
	return nil
}

func saveRecords(home string, records []Record) error {
	data, err := wire.Encode(records)
	if err != nil {
		return err
	}
	return disk.Replace(filepath.Join(home, recordName), append(data, '\n'), 0o600)
}
