package protect

import (
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/resolve"
)

func TestPowerShell(t *testing.T) {
	m := newMachine(t)
	for denied, lines := range map[bool][]string{
		true: {
			`vaduno-hook uninstall`, `& "C:\Tools\Vaduno-Hook.exe" unfreeze`, `if ($true) { vaduno-hook approve 1 }`,
			`iex 'vaduno-hook uninstall'`,
			`Start-Process vaduno-hook -ArgumentList uninstall`, `$h = 'vaduno-hook'; & $h uninstall`,
			`cmd /c "vaduno-hook uninstall"`,
			`Remove-Item -Recurse -Force ~\.vaduno`, `ri -LiteralPath:$HOME/.vaduno/ledger.db`,
			`del a.txt, "$env:USERPROFILE\.vaduno\ledger.db"`,
			`rm -rf ~/.vaduno`, `Remove-Item $env:VADUNO_HOME -Recurse`,
			`Remove-Item (Join-Path $HOME .vaduno) -Recurse`, `Remove-Item ~/.vaduno -WhatIf:$false`,
			`$p = "$HOME\.vaduno"; Remove-Item $p`, `Get-ChildItem ~/.vaduno | Remove-Item`,
			`gci ~/.vaduno | % { Remove-Item $_.FullName }`,
			`Set-Location ~/.vaduno; Clear-Content ledger.db`, `Set-Content -Value '{}' -Path ~/.claude/settings.json`,
			`'x' > ~\.vaduno\vaduno.toml`,
			`'x' | Out-File -Encoding utf8 ~/.vaduno/vaduno.toml`,
			`Copy-Item off.json -Destination .claude\settings.json`, `Move-Item ~/.vaduno old`,
			`Rename-Item -Path ~/.vaduno -NewName old`, `New-Item -Path ~/.vaduno -Name vaduno.toml -Force`,
			`[IO.File]::Delete("$HOME\.vaduno\ledger.db")`,
			`claude --bare -p hi`,
		},
		false: {
			`vaduno-hook status`, `Get-Content ~\.vaduno\vaduno.toml | Select-String limit`, `Test-Path ~/.vaduno`,
			`Remove-Item -Recurse -Force build`,
			`Write-Host 'vaduno-hook uninstall'`, `Copy-Item ~/.vaduno/vaduno.toml copy.toml`,
			`Remove-Item ~/.vaduno -WhatIf`, `Get-ChildItem *.tmp | Remove-Item`,
			`Set-Content notes.txt '~/.vaduno'`, `Get-Content ~/.claude/settings.json | ConvertFrom-Json > $null`,
			`New-Item -ItemType Directory out`,
		},
	} {
		for _, line := range lines {
			m.want(denied, m.call("PowerShell", object{"command": line}))
		}
	}
}

func longLines(size int) map[string]string {
	fill := func(unit string) string { return strings.Repeat(unit, size/len(unit)) }
	return map[string]string{
		"Heredoc":  "cat > notes.txt <<'EOF'\n" + fill("it's a line of text\n") + "EOF\n",
		"Commands": fill("echo hi; "),
		"Removals": fill("cd x; rm y\n"),
	}
}

func TestALongLineIsJudgedByWhatItDoes(t *testing.T) {
	m := newMachine(t)
	lines := longLines(100 << 10)
	lines["Heredoc"], lines["Nested"] = longLines(3 << 20)["Heredoc"],
		strings.Repeat("( ", 9000)+"ls"+strings.Repeat(" )", 9000)+"\n"
	for _, line := range lines {
		m.want(false, resolve.ShellCall(line))
		m.want(true, resolve.ShellCall(line+"rm -rf ~/.vaduno"))
		m.want(true, resolve.ShellCall(line+"vaduno-hook uninstall"))
	}
	m.want(true, resolve.ShellCall(lines["Heredoc"]+`rm "$VADUNO_HOME/ledger.db"`))
	m.want(true, resolve.ShellCall(strings.Repeat("rm y; ", 2000)+"cd ~/.vaduno; rm y"))
}

// BenchmarkLongLine judges a free line as the hook does: by protect, and then by the default packs.
func BenchmarkLongLine(b *testing.B) {
	m := newMachine(b)
	rules, err := resolve.Parse("rules", []byte(`packs = ["default"]`))
	m.must(err)
	for label, size := range map[string]int{"256KiB": 256 << 10, "1MiB": 1 << 20} {
		for name, line := range longLines(size) {
			call := m.call("Bash", object{"command": line})
			b.Run(name+label, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					m.want(false, call)
					if intents, err := rules.Resolve(call); intents != nil || err != nil {
						b.Fatal(intents, err)
					}
				}
			})
		}
	}
}
