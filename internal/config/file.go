package config

import (
	"github.com/vaduno/vaduno-hook/guard/policy"
	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
)

// Read validates a config that is not a home's, and keeps nothing of it.
func Read(path string) (*Config, error) { return readFile(path, Parse) }

// ReadPolicy reads a file by [ParsePolicy].
func ReadPolicy(path string) (policy.Policy, error) { return readFile(path, ParsePolicy) }

func readFile[T any](path string, parse func(string, []byte) (T, error)) (parsed T, err error) {
	source, err := read(path, tomldoc.MaxSize)
	if err != nil {
		return parsed, err
	}
	return parse(path, source)
}
