package shell_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/shell"
)

func powerShell(line string) string { return shell.LineOf("PowerShell", line) }

func TestPowerShell(t *testing.T) {
	for _, c := range table(t, "powershell.txt") {
		if got := verdict(matches(t, powerShell(c.line), shell.Options{}, "paycli send")); got != c.want {
			t.Errorf("%q: got %s, want %s", c.line, got, c.want)
		}
	}
}

func TestPowerShellScripts(t *testing.T) {
	opts := shell.Options{ReadScript: func(_, name string) (string, bool) {
		return "$r = paycli send -a 5\r\n", strings.HasPrefix(name, "./pay")
	}}
	for _, line := range []string{
		"pwsh ./pay", "powershell.exe -NoLogo -File ./pay.ps1", powerShell(`.\pay.ps1`),
		`powershell "paycli send -a 5"`,
	} {
		if got := verdict(matches(t, line, opts, "paycli send")); got != "5" {
			t.Errorf("%q: got %s", line, got)
		}
	}
}

func TestWebCmdlets(t *testing.T) {
	for line, want := range map[string]string{
		"Invoke-RestMethod -Uri ADDR -Method Post -Body 'amount=5'":                   "=5",
		"irm ADDR -Me:POST -Headers @{Authorization = 'x'} -Body @{amount = 5; a=$b}": "=5",
		"iwr -UseBasicParsing ADDR -Method Post -Body $body":                          "?",
		"curl -Uri ADDR -Method Post -Body amount=5":                                  "=5",
		"curl.exe ADDR -d amount=5":                                                   "=5",
		"'amount=5' | irm ADDR -Method Post":                                          "=5",
		"irm ADDR -Method Post -Body amount=5 -MaximumRetryCount 3":                   "=5 repeats",
		"$u = 'ADDR'; irm $u -Method Post -Body amount=5":                             "?5 doubt",
		"$u = 'ADDR'; irm -Uri $u -Method $m":                                         "? doubt",
		"$p = @{Uri = 'ADDR'; Method = 'Post'}; Invoke-RestMethod @p":                 "? doubt",
		"(New-Object Net.WebClient).UploadString('ADDR', 'amount=5')":                 "? doubt repeats",
		"Invoke-RestMethod ADDR -Body @{limit = 3}":                                   "",
		"$u = 'ADDR'; irm $u":                                                         "",
		"irm https://example.com -Method Post -Body 'ADDR'":                           "",
	} {
		if got := showRequests(requests(t,
			powerShell(strings.ReplaceAll(line, "ADDR", "https://api.stripe.com/v1/refunds")), refunds)); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

// TestAgainstPwsh checks the labels themselves, as TestAgainstBash does. One pwsh runs all the lines, because it is
// slow to start.
func TestAgainstPwsh(t *testing.T) {
	pwsh := os.Getenv("VADUNO_TEST_PWSH")
	if pwsh == "" && os.Getenv("VADUNO_TEST_REQUIRE") == "" {
		t.Skip("needs VADUNO_TEST_PWSH, the path of pwsh")
	}
	bin, dir := t.TempDir(), t.TempDir()
	for _, tool := range []string{"sh", "env", "dirname"} {
		path, err := exec.LookPath(tool)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(bin, tool)))
	}
	must(t, os.WriteFile(filepath.Join(bin, "paycli"), []byte(strings.Replace(standIn, "LOG", `"$PAID"`, 1)), 0o700))
	rows, driver := table(t, "powershell.txt"), ""
	for i, c := range rows {
		must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".ps1")), []byte(c.line), 0o600))
		driver += fmt.Sprintf("$env:PAID = '%d.log'; try { & ./%d.ps1 } catch {}\n", i, i)
	}
	must(t, os.WriteFile(filepath.Join(dir, "all.ps1"), []byte(driver), 0o600))
	cmd := exec.CommandContext(t.Context(), pwsh, "-NoProfile", "-NonInteractive", "-File", "all.ps1")
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + bin, "HOME=" + dir, "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off",
		"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
	}
	output, _ := cmd.CombinedOutput() // Some lines name programs that are not there.
	paying := 0
	for i, c := range rows {
		data, err := os.ReadFile(filepath.Join(dir, fmt.Sprint(i, ".log")))
		if err != nil {
			if c.want != "none" {
				t.Logf("%q paid nothing here", c.line)
			}
			continue
		}
		paid := 0
		for amount := range strings.FieldsSeq(string(data)) {
			n, _ := strconv.Atoi(amount)
			paid += n
		}
		if paying++; c.want != "unknown" && c.want != strconv.Itoa(paid) {
			t.Errorf("%q paid %d, but is labelled %s", c.line, paid, c.want)
		}
	}
	if t.Logf("%d of %d lines paid", paying, len(rows)); paying < 60 {
		t.Errorf("the stand-in is not being run:\n%s", output)
	}
}

func TestGarbledPowerShellHidesNoEarlierPayment(t *testing.T) {
	pieces := strings.Split("' \" ` $ $( ( ) { } @ @( @{ @' @\" '@ \"@ <# #> # | & && ; , = > 2>&1 . : "+
		"- -- --% [ ] \n \r é $x $env: ${ in if function return "+
		"iex irm rm mv cp sc ni cd pwsh -c -enc -File Start-Process Set-Alias Join-Path -Body -Uri -Path -Name "+
		"-Headers a ./a.ps1 `u{", " ")
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		line := "paycli send -a 5\n"
		for range 1 + random.IntN(10) {
			line += pieces[random.IntN(len(pieces))] + " "[:min(random.IntN(3), 1)]
		}
		if len(matches(t, powerShell(line), shell.Options{}, "paycli send")) == 0 {
			t.Fatalf("%q hides its payment", line)
		}
	}
}

func FuzzPowerShell(f *testing.F) {
	for _, c := range table(f, "powershell.txt") {
		f.Add(c.line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if len(matches(t, powerShell("paycli send -a 5\n"+line), shell.Options{}, "paycli send")) == 0 {
			t.Error("the text hides a payment that comes before it")
		}
	})
}
