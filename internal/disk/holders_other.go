//go:build !linux

package disk

import (
	"os"
	"strconv"
)

// Sign lets [Holders] name this process as the holder of an exclusive lock, by writing its id beside the file.
func Sign(f *os.File) { _ = os.WriteFile(f.Name()+".pid", []byte(strconv.Itoa(os.Getpid())), 0o600) }

// Holders gives the id of the process that last signed for the lock on a file, if any has.
func Holders(path string) []int {
	signed, _ := os.ReadFile(path + ".pid")
	pid, err := strconv.Atoi(string(signed))
	if err != nil {
		return nil
	}
	return []int{pid}
}
