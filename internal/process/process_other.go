//go:build !linux && !darwin

package process

func describe(int) (parent int, name string, alive bool) { return 0, "", false }

func commandLine(int) string { return "" }

func environment(int) []byte { return nil }

func all() []int { return nil }
