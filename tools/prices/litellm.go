package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/vaduno/vaduno-hook/internal/meter/price/table"
)

const liteLLM = "LiteLLM"

// providers maps LiteLLM's names for providers to those of genai-prices.
var providers = map[string]string{
	"openai": "openai", "text-completion-openai": "openai", "anthropic": "anthropic", "gemini": "google", "deepseek": "deepseek",
	"xai": "x-ai", "mistral": "mistral", "moonshot": "moonshotai", "fireworks_ai": "fireworks", "groq": "groq",
	"together_ai": "together", "azure": "azure", "azure_ai": "azure", "openrouter": "openrouter",
}

var dallE = regexp.MustCompile(`^(?:hd/|standard/)?(\d+)-x-(\d+)/dall-e-\d$`)

func addLiteLLM(t *table.Table, file, version string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if !gjson.ValidBytes(data) || !gjson.GetBytes(data, "gpt-4o.max_output_tokens").Exists() {
		return errors.New(file + " is not LiteLLM's table")
	}
	t.Sources = append(t.Sources, table.Source{
		Name: liteLLM, Version: version, URL: "https://github.com/BerriAI/litellm", Licence: "MIT", Copyright: "Copyright (c) 2023 Berri AI",
	})
	for key, entry := range gjson.ParseBytes(data).ForEach {
		theirs := entry.Get("litellm_provider").Str
		provider, name := providers[theirs], strings.TrimPrefix(key.Str, theirs+"/")
		if lister, row := t.Find(provider, name); row != nil && lister.ID == provider {
			extend(row, name, entry)
		} else if provider == "openai" {
			addRow(t.Provider(provider), name, entry)
		}
	}
	return nil
}

// extend adds what one of a row's names tells. A row has several names, so the highest figure wins.
func extend(row *table.Model, name string, entry gjson.Result) {
	row.MaxOutput = max(row.MaxOutput, entry.Get("max_output_tokens").Int())
	if window := entry.Get("max_input_tokens").Int(); window > row.Window {
		row.MaxInput = max(row.MaxInput, window)
	}
	row.Fast = max(row.Fast, entry.Get("provider_specific_entry.fast").Num)
	if strings.Contains(name, "-search") {
		row.Search = max(row.Search, math.Round(entry.Get("search_context_cost_per_query.search_context_size_high").Num*1e6)/1e3)
	}
}

// addRow adds the models that OpenAI charges for by the image or the character.
func addRow(p *table.Provider, name string, entry gjson.Result) {
	var prices map[string]*table.Rate
	if size := dallE.FindStringSubmatch(name); size != nil {
		width, _ := strconv.ParseFloat(size[1], 64)
		height, _ := strconv.ParseFloat(size[2], 64)
		// LiteLLM divides a price in tenths of a cent by the pixels, so rounding gives it back.
		if each := math.Round(entry.Get("input_cost_per_pixel").Num * width * height * 1000); each > 0 {
			prices = map[string]*table.Rate{"images_kcount": {Base: each}}
		}
	} else if each := entry.Get("input_cost_per_character").Num; each > 0 && entry.Get("mode").Str == "audio_speech" {
		prices = map[string]*table.Rate{"input_mchars": {Base: math.Round(each*1e9) / 1e3}}
	}
	if prices != nil {
		p.Models = append(p.Models, table.Model{ID: name, Match: table.Match{Equals: name}, Prices: table.Periods{{Prices: prices}}, Source: liteLLM})
	}
}

func coverage(t *table.Table) string {
	var all, ceilings, windows int
	for _, p := range t.Providers {
		for _, m := range p.Models {
			if all++; m.MaxOutput > 0 {
				ceilings++
			} else if m.Window+m.MaxInput > 0 {
				windows++
			}
		}
	}
	return fmt.Sprintf("%d models: %d have an output ceiling, and %d more have a context window", all, ceilings, windows)
}
