package programs

import (
	"strings"
	"testing"
)

func TestNamed(t *testing.T) {
	for want, names := range map[Kind]string{
		Shell: "sh bash ksh93 BASH", PowerShell: "pwsh PowerShell",
		Interpreter: "python3.12 node Rscript lua5.4 Python",
		Client:      clients + " CURL wget2", Wrapper: "sudo npx", Runner: "xargs ssh", Plain: "grep base64 sqlite3",
		Unknown: "doppler npm Echo grep2 env2",
	} {
		for name := range strings.FieldsSeq(names) {
			if Named(name).Kind != want {
				t.Errorf("%s is of kind %d, want %d", name, Named(name).Kind, want)
			}
		}
	}
}

func TestClientsIn(t *testing.T) {
	for code, want := range map[string]string{
		`os.system("cd x && http POST a.example")`:    "http",
		`run(["/usr/bin/xh", "https://a.example"])`:   "xh",
		`system("true\nhttps.exe a.example")`:         "https",
		`$CURL_BIN; wget`:                             "curl wget",
		`import http.client, aiohttp; get("http://")`: "",
		`require("node:https"); $HTTP_PROXY; xhxh`:    "",
	} {
		got := strings.Join(ClientsIn(code), " ")
		if got != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}
