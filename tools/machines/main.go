// Command machines writes the built-in table of machines' prices. Run it at the root of the repository.
//
//	go run ./tools/machines AWS_FILE AZURE_FILE GCP_FILE
//
// Each file comes from the repository that the table names as its source:
//
//	AWS_FILE    pkg/providers/pricing/zz_generated.pricing_aws.go
//	AZURE_FILE  pkg/providers/pricing/zz_generated.pricing.go
//	GCP_FILE    pricing.yml
package main

import (
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const output = "internal/rules/machines/prices.txt"

// A source is one cloud's list of prices. Each pattern has a group for what it finds.
type source struct {
	cloud, region, address string
	date, dateLayout       string
	// part finds the text that holds the region's prices, and row finds each type and its price in that text.
	part, row string
}

const goRow = `"([\w.-]+)": +([\d.]+),`

var sources = []source{
	{
		cloud: "aws", region: "us-east-1", address: "https://github.com/aws/karpenter-provider-aws",
		date: `generated at (\S+)`, dateLayout: time.RFC3339,
		part: `"us-east-1": \{([^}]*)\}`, row: goRow,
	},
	{
		cloud: "azure", region: "eastus", address: "https://github.com/Azure/karpenter-provider-azure",
		date: `generated at (\S+)`, dateLayout: time.RFC3339,
		part: `\["eastus"\] = map\[string\]float64\{([^}]*)\}`, row: goRow,
	},
	{
		cloud: "gcp", region: "us-central1",
		address: "https://github.com/Cyclenerd/google-cloud-pricing-cost-calculator",
		date:    `\n  generated: (.+)`, dateLayout: time.ANSIC,
		part: `\n  instance:((?:\n    .*)+)`,
		row:  `\n    ([\w-]+):(?:\n      .*)*?\n        us-central1:\n +hour: ([\d.]+)`,
	},
}

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal("machines: ", err)
	}
}

func run(files []string) error {
	if len(files) != len(sources) {
		return errors.New("usage: go run ./tools/machines AWS_FILE AZURE_FILE GCP_FILE")
	}
	var paragraphs []string
	for i, s := range sources {
		data, err := os.ReadFile(files[i])
		if err != nil {
			return err
		}
		paragraph, err := s.paragraph(string(data))
		if err != nil {
			return fmt.Errorf("%s: %w", files[i], err)
		}
		fmt.Printf("%s: %d types\n", s.cloud, strings.Count(paragraph, "\n")-1)
		paragraphs = append(paragraphs, paragraph)
	}
	return os.WriteFile(output, []byte(strings.Join(paragraphs, "\n")), 0o644)
}

// paragraph gives the cloud's part of the table. A type that the source lists as free is left out, and so stays
// unknown.
func (s source) paragraph(text string) (string, error) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	dated, part := regexp.MustCompile(s.date).FindStringSubmatch(text),
		regexp.MustCompile(s.part).FindStringSubmatch(text)
	if dated == nil || part == nil {
		return "", fmt.Errorf("this is not the list of %s, or its format has changed", s.address)
	}
	date, err := time.Parse(s.dateLayout, dated[1])
	if err != nil {
		return "", err
	}
	prices := map[string]float64{}
	for _, row := range regexp.MustCompile(s.row).FindAllStringSubmatch(part[1], -1) {
		price, err := strconv.ParseFloat(row[2], 64)
		if err != nil {
			return "", err
		}
		name := strings.ToLower(row[1])
		if price > prices[name] {
			prices[name] = price
		}
	}
	if len(prices) == 0 {
		return "", fmt.Errorf("it has no prices for %s", s.region)
	}
	var out strings.Builder
	fmt.Fprintln(&out, s.cloud, s.region, date.Format(time.DateOnly), s.address)
	for _, name := range slices.Sorted(maps.Keys(prices)) {
		fmt.Fprintln(&out, name, strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.6f", prices[name]), "0"), "."))
	}
	return out.String(), nil
}
