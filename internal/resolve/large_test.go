package resolve

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestALargeScriptIsNotFree(t *testing.T) {
	rules, dir := parse(t, "packs = ['paid-scripts']\n"+paycli), t.TempDir()
	padding := func(mebibytes int) string { return strings.Repeat("#"+strings.Repeat("-", 1022)+"\n", mebibytes<<10) }
	for _, c := range []struct {
		line, content, question string
		pays                    bool
	}{
		{line: "sh job", content: padding(2)},
		{line: "sh job", content: padding(2) + "paycli send -a 5\n", pays: true},
		{
			line: "python job", content: padding(2) + "import openai\nopenai.OpenAI().responses.create()\n",
			question: "job calls OpenAI",
		},
		{line: "python job", content: padding(17), question: "job is too large to read"},
		{
			line: "pwsh job", content: "\xff\xfe" + strings.Join(strings.Split("paycli send -a 5\n", ""), "\x00") +
				"\x00", pays: true,
		},
	} {
		if err := os.WriteFile(filepath.Join(dir, "job"), []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		call := bash(c.line)
		call.Dir = dir
		intents, err := rules.Resolve(call)
		free := c.question == "" && !c.pays
		if err != nil || free != (len(intents) == 0) ||
			!free && (!strings.Contains(intents[0].Ask, c.question) || c.pays != (intents[0].Rule == "paycli")) {
			t.Errorf("%s of %d bytes: %+v, %v", c.line, len(c.content), intents, err)
		}
	}
}

// BenchmarkALineOfClientNames shows that the time grows only with the length of the line.
func BenchmarkALineOfClientNames(b *testing.B) {
	rules := parse(b, `packs = ["default"]`)
	for _, names := range []int{2_000, 20_000} {
		call := bash("wrap " + strings.Repeat("xh ", names) + "POST https://api.stripe.com/v1/refunds amount=5")
		b.Run(strconv.Itoa(names), func(b *testing.B) {
			for b.Loop() {
				intents, err := rules.Resolve(call)
				if err != nil || intents == nil {
					b.Fatal("the payment is missed:", err)
				}
			}
		})
	}
}
