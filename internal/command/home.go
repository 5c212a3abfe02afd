package command

import (
	"fmt"
	"os"
	"path/filepath"
)

// FindHome gives the absolute path of the home: dir if it is set, else $VADUNO_HOME, else ~/.vaduno.
func FindHome(dir string) (string, error) {
	if dir == "" {
		dir = os.Getenv("VADUNO_HOME")
	}
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot find the home folder (%w): pass --home DIR", err)
		}
		dir = filepath.Join(user, ".vaduno")
	}
	return filepath.Abs(dir)
}
