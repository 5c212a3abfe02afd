//go:build !race

package sdks

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func freePort() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// withServer runs a server and then a client under the meter, and gives what the client printed.
// The client is tried until it succeeds. Both find a free port in $PORT.
func (u *user) withServer(server, client string) string {
	u.t.Helper()
	u.env = append(u.env, "PORT="+freePort())
	out, _ := u.run("sh", "-c", server+` >server.log 2>&1 &
		server=$!
		until `+client+`; do
			tries=$((tries + 1))
			[ $tries -lt 200 ] && kill -0 $server || { cat server.log; kill $server; exit 1; }
			sleep 0.3
		done
		kill $server; wait`)
	return out
}

func TestSSHWorks(t *testing.T) {
	u := newDirectUser(t)
	bin := filepath.Dir(u.client("openssh/bin/sshd"))
	u.exec(bin+"/ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
	out := u.withServer(
		bin+`/sshd -D -e -f /dev/null -p $PORT -h "$PWD/key" `+
			`-o "AuthorizedKeysFile='$PWD/key.pub'" -o StrictModes=no -o PidFile=none`,
		bin+`/ssh -F none -p $PORT -i key -o BatchMode=yes -o StrictHostKeyChecking=no `+packages+` echo hello`)
	if out != "hello\n" {
		t.Errorf("ssh printed %q", out)
	}
}

func TestALocalDatabaseWorks(t *testing.T) {
	u := newDirectUser(t)
	installed := must(filepath.Glob("/usr/lib/postgresql/*/bin/initdb"))
	bin := filepath.Dir(u.tool(append(installed, "initdb")[0]))
	out := u.withServer(bin+`/initdb --no-sync -U me data >/dev/null; `+bin+`/postgres -D data -p $PORT -k ''`,
		bin+`/psql -h localhost -p $PORT -U me -Atc 'select 6 * 7' postgres`)
	if out != "42\n" {
		t.Errorf("psql printed %q", out)
	}
}

// Next.js rewrites NODE_OPTIONS for its server, which must keep the user's preload and stay under the meter.
func TestADevServerWorks(t *testing.T) {
	u := newDirectUser(t)
	check(os.Symlink(u.client("runtimes/node_modules"), filepath.Join(u.dir, "node_modules")))
	u.write("own.cjs", "globalThis.mark = 'own preload'")
	u.write("pages/api/ask.js", `export default async function (_, response) {
		const answer = await fetch("https://api.openai.com`+chatPath+`", { method: "POST", body: process.env.BODY });
		response.send(globalThis.mark + await answer.text());
	}`)
	u.env = append(u.env, "NODE_OPTIONS=--require ./own.cjs", "NEXT_TELEMETRY_DISABLED=1", "BODY="+chatBody)
	out := u.withServer(`node node_modules/next/dist/bin/next dev`, `curl -s localhost:$PORT/api/ask`)
	if !strings.HasPrefix(out, "own preload{") {
		t.Errorf("the server answered %q", out)
	}
	u.wantBill(1)
}
