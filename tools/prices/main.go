// Command prices writes the meter's built-in price table. Run it at the root of the repository; it needs npm and node.
//
//	go run ./tools/prices [LITELLM_JSON LITELLM_VERSION]
//
// The prices come from the pinned release of genai-prices. LITELLM_JSON is LiteLLM's model_prices_and_context_window.json,
// which adds output ceilings and a few prices. Without it, those of the present table are kept.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/vaduno/vaduno-hook/internal/meter/price/table"
)

// The release of genai-prices, and the day on which it was published. The tests' copy in internal/testkit/sdks must be the same.
const (
	version = "0.1.13"
	date    = "2026-10-15"
)

const output = "internal/meter/price/prices.json"

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal("prices: ", err)
	}
}

func run(args []string) error {
	if len(args) != 0 && len(args) != 2 {
		return errors.New("usage: go run ./tools/prices [LITELLM_JSON LITELLM_VERSION]")
	}
	t, err := genAIPrices()
	if err != nil {
		return err
	}
	t.Date, t.Sources[0].Version = date, version
	if len(args) == 2 {
		err = addLiteLLM(t, args[0], args[1])
	} else {
		err = keepLiteLLM(t)
	}
	if err != nil {
		return err
	}
	data, err := t.Encode()
	if err != nil {
		return err
	}
	return os.WriteFile(output, data, 0o644)
}

func genAIPrices() (*table.Table, error) {
	dir, err := os.MkdirTemp("", "prices")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if out, err := exec.Command("npm", "install", "--ignore-scripts", "--prefix", dir, "@pydantic/genai-prices@"+version).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("npm: %w\n%s", err, out)
	}
	dump := exec.Command("node", "-e", `require("@pydantic/genai-prices").waitForUpdate().then(data => console.log(JSON.stringify(data)))`)
	dump.Dir, dump.Stderr = dir, os.Stderr
	data, err := dump.Output()
	if err != nil {
		return nil, fmt.Errorf("node: %w", err)
	}
	return table.Decode(data)
}

func keepLiteLLM(t *table.Table) error {
	data, err := os.ReadFile(output)
	if err != nil {
		return err
	}
	old, err := table.Decode(data)
	if err != nil {
		return err
	}
	t.Keep(old, func(m *table.Model) bool { return m.Source == liteLLM })
	return nil
}
