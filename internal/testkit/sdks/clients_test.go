//go:build !race

package sdks

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/testkit/build"
	"github.com/vaduno/vaduno-hook/internal/testkit/providers"
)

// gateway is a host that the config may name.
const gateway = "llm.corp.example"

const (
	chatPath = "/v1/chat/completions"
	chatBody = `{"model":"gpt-4o-mini","messages":[{"role":"user","content":"hi"}],"max_tokens":50}`
)

// These scripts post their second argument to the address in their first, and print the answer.
var posters = map[string]string{
	"fetch.mjs": `const [url, body] = process.argv.slice(2);
console.log(await (await fetch(url, { method: "POST", body })).text());`,
	"http.mjs": `import http from "node:http";
const [url, body] = process.argv.slice(2);
http.request(url, { method: "POST" }, (answer) => answer.pipe(process.stdout)).end(body);`,
	"post.rb": `require "net/https"
puts Net::HTTP.post(URI(ARGV[0]), ARGV[1], "Content-Type" => "application/json").body`,
	"with_requests.py": `import requests, sys
print(requests.post(sys.argv[1], data=sys.argv[2]).text)`,
	"with_urllib3.py": `import urllib3, sys
print(urllib3.request("POST", sys.argv[1], body=sys.argv[2]).data)`,
	"with_aiohttp.py": `import aiohttp, asyncio, sys
async def main():
    async with aiohttp.request("POST", sys.argv[1], data=sys.argv[2]) as answer:
        print(await answer.text())
asyncio.run(main())`,
}

// commands gives, for each client, a shell line that posts $BODY to $URL.
var commands = map[string]func(u *user) string{
	"curl":                         says(`curl -sS "$URL" -d "$BODY"`),
	"env -i":                       says(`env -i HOME="$HOME" curl -sS "$URL" -d "$BODY"`),
	"wget":                         says(`wget -nv -O - "$URL" --post-data "$BODY"`),
	"xh":                           func(u *user) string { return u.tool("xh") + ` -I -b "$URL" --raw "$BODY"` },
	"node":                         says(`node fetch.mjs "$URL" "$BODY"`),
	"node:http":                    says(`node http.mjs "$URL" "$BODY"`),
	"node without its preload":     says(`NODE_OPTIONS=--max-old-space-size=4096 node fetch.mjs "$URL" "$BODY"`),
	"bun":                          runs("runtimes/node_modules/@oven/*/bin/bun", "fetch.mjs"),
	"deno":                         runs("runtimes/node_modules/@deno/*/deno", "run --allow-net fetch.mjs"),
	"ruby":                         runs("ruby/bin/ruby", "-w post.rb"),
	"requests":                     python("", "requests"),
	"urllib3":                      python("", "urllib3"),
	"aiohttp":                      python("", "aiohttp"),
	"requests without its preload": python("PYTHONPATH=src ", "requests"),
	"requests with the roots":      python("PYTHONPATH=src REQUESTS_CA_BUNDLE=$SSL_CERT_FILE ", "requests"),
	"aiohttp without its preload":  python("PYTHONPATH=src ", "aiohttp"),
	"go":                           func(u *user) string { return u.goClient() },
	"go with its own transport":    func(u *user) string { return u.goClient() + " own" },
	"java": func(u *user) string {
		u.write("Client.java", string(must(os.ReadFile("testdata/Client.java"))))
		return u.tool("java") + ` -XX:TieredStopAtLevel=1 Client.java "$URL" "$BODY"`
	},
	"turborepo": func(u *user) string {
		u.write("package.json", `{"name":"app","packageManager":"npm@10.0.0","scripts":{"post":"sh task"}}`)
		u.write("task", `node fetch.mjs "$URL" "$BODY"`)
		u.write("turbo.json", `{"tasks":{"post":{"cache":false,"env":["URL","BODY"]}}}`)
		u.write(".npmrc", "update-notifier=false")
		u.env = append(u.env, "DO_NOT_TRACK=1")
		return u.client("runtimes/node_modules/@turbo/*/bin/turbo") + " run post --no-update-notifier"
	},
}

func says(line string) func(*user) string { return func(*user) string { return line } }

func runs(program, args string) func(*user) string {
	return func(u *user) string { return u.client(program) + " " + args + ` "$URL" "$BODY"` }
}

func python(variables, library string) func(*user) string {
	return func(u *user) string { return variables + u.python() + " with_" + library + `.py "$URL" "$BODY"` }
}

func (u *user) goClient() string {
	if err := build.Into(u.dir, "internal/testkit/sdks/testdata/goclient"); err != nil {
		u.t.Fatal(err)
	}
	return `./goclient "$URL" "$BODY"`
}

// post has a client post a chat request to an address, under a run with some flags. It gives all that was printed.
func (u *user) post(client, address string, flags ...string) (string, error) {
	for name, source := range posters {
		u.write(name, source)
	}
	u.env = append(u.env, "URL="+address, "BODY="+chatBody, "DENO_NO_UPDATE_CHECK=1")
	argv := append([]string{u.hook, "run", "--budget", "1"}, flags...)
	out, log, err := u.try(append(argv, "--", "sh", "-c", commands[client](u))...)
	return out + log, err
}

// wantCounted checks that a client gets its answers, and that the ledger equals the bill.
func (u *user) wantCounted(client, address string, flags ...string) {
	u.t.Helper()
	out, err := u.post(client, address+chatPath, flags...)
	answers := strings.Count(out, providers.Text)
	if err != nil || answers == 0 {
		u.t.Errorf("it ended with %v\n%s", err, out)
	}
	u.wantBill(int64(answers))
}

func TestTheVariablesAloneCountTheseClients(t *testing.T) {
	for _, client := range []string{
		"wget", "xh", "bun", "deno", "ruby", "java", "go", "turborepo", "requests",
	} {
		t.Run(client, func(t *testing.T) {
			u := newDirectUser(t)
			u.unset("REQUESTS_CA_BUNDLE")
			u.wantCounted(client, "https://api.openai.com", "--no-catch")
		})
	}
}

func TestUnderTheCatchTheseClientsAreCounted(t *testing.T) {
	for _, client := range []string{
		"java", "ruby", "go with its own transport", "node without its preload", "aiohttp without its preload",
		"turborepo", "bun", "deno", "xh", "wget",
	} {
		t.Run(client, func(t *testing.T) { newDirectUser(t).wantCounted(client, "https://api.openai.com") })
	}
}

func TestAClientThatDoesNotTrustTheMeterSpendsNothingAndIsNamed(t *testing.T) {
	u := newDirectUser(t)
	u.write(".curlrc", `cacert = "`+u.rig.CAFile+`"`) // Without the meter, it would reach the provider.
	out, err := u.post("env -i", "https://api.openai.com"+chatPath)
	if err == nil || !regexp.MustCompile(`warning: curl.* api.openai.com .*SSL_CERT_FILE`).MatchString(out) {
		t.Errorf("it ended with %v\n%s", err, out)
	}
	u.wantBill(0)
}

func TestRequestsWithoutItsPreloadSpendsNothingUntilItIsGivenTheRoots(t *testing.T) {
	u := newDirectUser(t)
	u.unset("REQUESTS_CA_BUNDLE")
	out, err := u.post("requests without its preload", "https://api.openai.com"+chatPath)
	if err == nil || !strings.Contains(out, "REQUESTS_CA_BUNDLE=$SSL_CERT_FILE") {
		t.Errorf("it ended with %v\n%s", err, out)
	}
	u.wantBill(0)
	u.wantCounted("requests with the roots", "https://api.openai.com")
}

func TestClientsAreCountedBesideAFolderOfRoots(t *testing.T) {
	for _, client := range []string{"curl", "xh", "ruby", "urllib3"} {
		t.Run(client, func(t *testing.T) {
			u := newDirectUser(t)
			u.env = append(u.env, "SSL_CERT_DIR="+t.TempDir())
			u.wantCounted(client, "https://api.openai.com")
		})
	}
}

func TestAPlainGatewayIsCounted(t *testing.T) {
	for _, client := range strings.Fields("curl wget node node:http ruby go requests urllib3 aiohttp") {
		t.Run(client, func(t *testing.T) {
			u := newDirectUser(t)
			u.write(".vaduno/vaduno.toml", "version = 1\npolicy = { currency = 'USD' }\n"+
				"meter = { hosts = { '"+gateway+"' = 'openai' } }\n")
			u.wantCounted(client, "http://"+gateway)
			out, err := u.post(client, "http://"+providers.EchoHost)
			if err != nil || !strings.Contains(out, chatBody) {
				t.Errorf("a request to a free host ended with %v\n%s", err, out)
			}
		})
	}
}

// Only the client's own settings name the free host's root.
func TestAPrivateRootIsKept(t *testing.T) {
	const session = `python -c 'import requests, sys
s = requests.Session()
s.verify = %s
print(s.post(*sys.argv[1:]).text)' "$URL" "$BODY"`
	const rehash = `mkdir roots; cp "$ROOT" roots; openssl rehash roots; export SSL_CERT_DIR=$PWD/roots`
	const keytool = `keytool -importcert -noprompt -file "$ROOT" -keystore own.jks -storetype jks -storepass secret
		export JAVA_TOOL_OPTIONS="-Djavax.net.ssl.trustStore=own.jks -Djavax.net.ssl.trustStorePassword=secret"`
	for name, c := range map[string]struct{ before, client, line string }{
		"requests with a file": {line: strings.Replace(session, "%s", `"providers-ca.pem"`, 1)},
		"requests unverified":  {line: strings.Replace(session, "%s", "False", 1)},
		"requests without its preload": {
			line: "PYTHONPATH=src " + strings.Replace(session, "%s", `"providers-ca.pem"`, 1),
		},
		"requests in isolation": {
			line: strings.NewReplacer("%s", `"providers-ca.pem"`, "-c", "-I -c").Replace(session),
		},
		"curl with a folder": {before: rehash, client: "curl"},
		"wget":               {before: `echo 'ca-certificate = ~/providers-ca.pem' >.wgetrc`, client: "wget"},
		"java":               {before: keytool, client: "java"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newDirectUser(t)
			u.forgetRoots()
			if c.client != "" {
				c.line = commands[c.client](u)
			}
			u.env = append(u.env, "URL=https://"+providers.EchoHost, "BODY=free", "ROOT="+u.rig.CAFile,
				"PATH="+filepath.Dir(u.python())+":"+os.Getenv("PATH"))
			out, _ := u.exec("sh", "-ec", c.before+"\n"+`"$0" run -- sh -c "$1"`, u.hook, c.line)
			if !strings.Contains(out, " free") {
				t.Errorf("it printed %q", out)
			}
		})
	}
}

// The store is in keytool's default format, which is encrypted.
func TestJavaWithATrustStoreOfItsOwnIsCounted(t *testing.T) {
	u := newDirectUser(t)
	u.forgetRoots()
	u.env = append(u.env, "PATH="+os.Getenv("PATH"))
	u.exec("keytool", "-importcert", "-noprompt", "-file", u.rig.CAFile, "-keystore", "own.p12", "-storepass", "secret")
	u.env = append(u.env, "SSL_CERT_FILE="+u.rig.CAFile,
		"JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=own.p12 -Djavax.net.ssl.trustStorePassword=secret")
	u.wantCounted("java", "https://api.openai.com")
}
