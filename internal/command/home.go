package command

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"
)

// Home gives the home that a command works on.
func Home(c *cli.Context) (string, error) { return FindHome(Inherited(c, "home")) }

// FindHome gives the absolute path of the home: dir if it is set, else $VADUNO_HOME, else ~/.vaduno.
func FindHome(dir string) (string, error) {
	dir = cmp.Or(dir, os.Getenv("VADUNO_HOME"))
	if dir == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot find the home folder (%w): pass --home DIR", err)
		}
		dir = filepath.Join(user, ".vaduno")
	}
	return filepath.Abs(dir)
}
