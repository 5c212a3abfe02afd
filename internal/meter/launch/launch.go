// Package launch puts programs that nobody changed into the meter's path. [Variables] gives the environment variables
// that do it, and writes the files that they name.
package launch

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/disk"
	"github.com/vaduno/vaduno-hook/internal/meter/link"
	"github.com/vaduno/vaduno-hook/internal/meter/paid"
)

var (
	//go:embed preload/node.cjs
	nodePreload []byte
	//go:embed preload/sitecustomize.py
	pythonPreload []byte
)

// The preloads know domainsFile and ownBundle by name.
const (
	nodeFile    = "node.cjs"
	pythonDir   = "python"
	domainsFile = "domains.txt"
	ownBundle   = "trust-meter.pem"
)

// Variables writes the CA bundles and the preloads into dir, and gives the variables that put a process under the meter
// at proxyURL. getenv reads the environment that the process would otherwise have. A file that is already right is not
// written, so a full disk does no harm after the first time.
func Variables(dir, proxyURL string, ca []byte, hosts paid.Hosts, getenv func(string) string) ([]link.Variable, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	node, python := filepath.Join(dir, nodeFile), filepath.Join(dir, pythonDir)
	if err := os.MkdirAll(python, 0o700); err != nil {
		return nil, err
	}
	trust, err := trustVariables(dir, ca, getenv)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(
		write(node, nodePreload),
		write(filepath.Join(python, "sitecustomize.py"), pythonPreload),
		writeDomains(dir, hosts.Domains()),
	); err != nil {
		return nil, err
	}
	// Inside double quotes, NODE_OPTIONS takes a backslash as an escape.
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(node)
	return slices.Concat(proxyVariables(proxyURL, hosts, getenv), trust, []link.Variable{
		{Name: "NODE_OPTIONS", Value: `--require "` + quoted + `"`, Separator: " "},
		{Name: "PYTHONPATH", Value: python, Separator: string(os.PathListSeparator)},
	}), nil
}

// Apply gives environ with the variables set. A list gets its value in front, and holds it only once.
func Apply(environ []string, vars []link.Variable) []string {
	environ = slices.Clone(environ)
	for _, v := range vars {
		old := ""
		environ = slices.DeleteFunc(environ, func(entry string) bool {
			name, value, _ := strings.Cut(entry, "=")
			same := name == v.Name || runtime.GOOS == "windows" && strings.EqualFold(name, v.Name)
			if same {
				old = value
			}
			return same
		})
		value := v.Value
		if sep := v.Separator; sep != "" && old != "" {
			value += strings.TrimSuffix(strings.Replace(sep+old+sep, sep+v.Value+sep, sep, 1), sep)
		}
		environ = append(environ, v.Name+"="+value)
	}
	return environ
}

func writeDomains(dir string, domains []string) error {
	return write(filepath.Join(dir, domainsFile), []byte(strings.Join(domains, "\n")+"\n"))
}

// write gives a file its content, unless it has it already.
func write(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	if err := disk.Replace(path, content, 0o644); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}
