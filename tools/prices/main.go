// Command prices writes the meter's built-in price table. Run it at the root of the repository; it needs node.
//
//	go run ./tools/prices [LITELLM_JSON LITELLM_VERSION]
//
// The prices come from the genai-prices that the tests use, in $VADUNO_TEST_SDKS or else internal/testkit/sdks.
// LITELLM_JSON is LiteLLM's model_prices_and_context_window.json,
// which adds output ceilings and a few prices. Without it, those of the present table are kept.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/internal/meter/price/table"
)

// The release of genai-prices, and the day on which it was published.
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
	shareLimits(t)
	fmt.Println(coverage(t))
	data, err := t.Encode()
	if err != nil {
		return err
	}
	return os.WriteFile(output, data, 0o644)
}

func genAIPrices() (*table.Table, error) {
	dir := cmp.Or(os.Getenv("VADUNO_TEST_SDKS"), "internal/testkit/sdks")
	manifest, err := os.ReadFile(filepath.Join(dir, "node_modules/@pydantic/genai-prices/package.json"))
	if err != nil {
		return nil, fmt.Errorf("%w: run 'npm ci' in %s", err, dir)
	}
	if installed := gjson.GetBytes(manifest, "version").Str; installed != version {
		return nil, fmt.Errorf("genai-prices %s is installed: put that version and its date in tools/prices/main.go", installed)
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

// shareLimits raises the limits of OpenRouter's rows to those of each model's maker. LiteLLM has few for them, and some are too low.
func shareLimits(t *table.Table) {
	rows := t.Provider("openrouter").Models
	for i := range rows {
		row := &rows[i]
		maker, name, _ := strings.Cut(row.ID, "/")
		if _, made := t.Find(maker, name); made != nil && maker != "openrouter" {
			row.MaxOutput = max(row.MaxOutput, made.MaxOutput)
			if window := max(made.Window, made.MaxInput); window > row.Window {
				row.MaxInput = max(row.MaxInput, window)
			}
		}
	}
}
