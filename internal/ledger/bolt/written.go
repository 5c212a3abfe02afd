package bolt

import (
	"os"
	"path/filepath"
	"time"
)

// Written tells when a home's ledger was last written to, without opening it. It is zero if there is no ledger.
func Written(home string) time.Time {
	info, err := os.Stat(filepath.Join(home, ledgerFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
