// Command floor is the smallest possible hook, and the baseline of the benchmark. It reads its input and prints {}.
package main

import (
	"io"
	"os"
)

func main() {
	_, _ = io.ReadAll(os.Stdin)
	_, _ = os.Stdout.WriteString("{}\n")
}
