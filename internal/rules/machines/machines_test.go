package machines

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestFindTakesOnlyWholeNames(t *testing.T) {
	for name, want := range map[string]string{
		"aws p5.48xlarge": "55.04", "aws t3.micro": "0.0104", "azure STANDARD_D4s_v5": "0.192",
		"gcp e2-medium": "0.033506",
		"aws t3":        "", "aws 3.micro": "", "aws ": "", "gcp t3.micro": "", "aw t3.micro": "",
		"aws t3.micro 0.0104\nt3.nano": "",
	} {
		cloud, machine, _ := strings.Cut(name, " ")
		if p, found := Find(cloud, machine); found != (want != "") || found && p.Hourly.String() != want {
			t.Errorf("%q: got %s, %v", name, p.Hourly, found)
		}
	}
}

func TestEveryRowHasAPriceADateAndASource(t *testing.T) {
	if clouds := Clouds(); !slices.Equal(clouds, []string{"aws", "azure", "gcp"}) {
		t.Errorf("the clouds are %q", clouds)
	}
	for paragraph := range strings.SplitSeq(strings.TrimSpace(table), "\n\n") {
		rows := strings.Split(paragraph, "\n")
		head := strings.Fields(rows[0])
		if _, err := time.Parse(time.DateOnly, head[2]); err != nil || !strings.HasPrefix(head[3], "https://") {
			t.Errorf("the heading is %q", rows[0])
		}
		for _, row := range rows[1:] {
			if p, found := Find(head[0], strings.Fields(row)[0]); !found || p.Hourly <= 0 {
				t.Errorf("%s: %q has no price", head[0], row)
			}
		}
	}
}
