//go:build !race

package sdks

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// packages is a host that is not paid. Only the user's own roots vouch for it, so these tests also show that they are
// kept.
const packages = "packages.example"

// serve makes the user's "site" folder the packages host.
func (u *user) serve() http.Handler {
	site := http.FileServer(http.Dir(filepath.Join(u.dir, "site")))
	u.rig.Handle(packages, site)
	return site
}

func (u *user) wantFile(name, content string) {
	u.t.Helper()
	got, err := os.ReadFile(filepath.Join(u.dir, name))
	if string(got) != content {
		u.t.Errorf("%s holds %q (%v), want %q", name, got, err, content)
	}
	u.wantBill(0)
}

func zipped(files map[string]string) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, content := range files {
		must(must(w.Create(name)).Write([]byte(content)))
	}
	check(w.Close())
	return archive.String()
}

func TestGitWorks(t *testing.T) {
	u := newDirectUser(t)
	u.env = append(u.env, "GIT_SSL_CAINFO="+u.rig.CAFile)
	u.rig.Handle(packages, &cgi.Handler{
		Path: u.tool("git"), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + u.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"},
	})
	u.write("work/file", "text")
	u.run("sh", "-ec", `git init -q --bare -b main remote.git
		cd work; git init -q -b main; git add file; git -c user.name=me -c user.email=me@example.com commit -qm first
		git push -q https://`+packages+`/remote.git main
		git clone -q https://`+packages+`/remote.git ../clone`)
	u.wantFile("clone/file", "text")
}

// npm sends even a plain http registry's requests to HTTPS_PROXY, unless NO_PROXY names it.
func TestNpmWorks(t *testing.T) {
	for _, kind := range []string{"https", "http", "loopback"} {
		t.Run(kind, func(t *testing.T) {
			u := newDirectUser(t)
			local := httptest.NewServer(u.serve())
			defer local.Close()
			registry := kind + "://" + packages
			if kind == "loopback" {
				registry = local.URL
			}
			u.write("package/package.json", `{"name":"tiny","version":"1.0.0"}`)
			u.write("package/index.js", "// tiny")
			u.write("site/tiny", fmt.Sprintf(`{"name":"tiny","dist-tags":{"latest":"1.0.0"},`+
				`"versions":{"1.0.0":{"name":"tiny","version":"1.0.0","dist":{"tarball":"%s/tiny.tgz"}}}}`, registry))
			u.exec(u.tool("tar"), "czf", "site/tiny.tgz", "package")
			u.run(u.tool("npm"), "install", "--prefix", ".", "--registry", registry, "--no-audit",
				"--no-update-notifier", "--fetch-retries=0", "tiny")
			u.wantFile("node_modules/tiny/index.js", "// tiny")
		})
	}
}

// Only pip's own settings name the root of its index.
func TestPipWorks(t *testing.T) {
	u := newDirectUser(t)
	u.forgetRoots()
	u.serve()
	u.write("site/tiny/tiny-1-py3-none-any.whl", zipped(map[string]string{
		"tiny.py":                   "# tiny",
		"tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
		"tiny-1.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"tiny-1.dist-info/RECORD":   "",
	}))
	pip := []string{u.python(), "-m", "pip", "--retries=0", "--disable-pip-version-check", "--no-cache-dir"}
	u.run(append(pip, "download", "--index-url", "https://"+packages, "--cert", u.rig.CAFile, "tiny")...)
	u.write(".config/pip/pip.conf", "[global]\ncert = "+u.rig.CAFile)
	u.run(append(pip, "install", "--index-url", "https://"+packages, "--target", "lib", "tiny")...)
	u.wantFile("lib/tiny.py", "# tiny")
}

func TestGoGetWorks(t *testing.T) {
	u := newDirectUser(t)
	u.serve()
	u.env = append(u.env, "GOPROXY=https://"+packages, "GOSUMDB=off", "GOFLAGS=-modcacherw")
	u.write(".config/go/telemetry/mode", "off") // Otherwise go leaves a process behind that writes to the home.
	u.write("site/tiny.example/@v/v1.0.0.info", `{"Version":"v1.0.0"}`)
	u.write("site/tiny.example/@v/v1.0.0.mod", "module tiny.example\n")
	u.write("site/tiny.example/@v/v1.0.0.zip", zipped(map[string]string{"tiny.example@v1.0.0/tiny.go": "package tiny"}))
	u.run(u.tool("go"), "mod", "download", "tiny.example@v1.0.0")
	u.wantFile("go/pkg/mod/tiny.example@v1.0.0/tiny.go", "package tiny")
}

func TestHTTP2StreamsAndWebSocketsReachOtherHosts(t *testing.T) {
	u := newUser(t)
	out, _ := u.run(u.script("python", "others")...)
	if out != "HTTP/2.0 hi\ndata: first\ndata: last\nping\n" {
		t.Errorf("the script printed %q", out)
	}
	u.wantBill(0)
}

func TestThePreloadsAreSilentAndKeepTheUsersOwn(t *testing.T) {
	u := newUser(t)
	u.write("own/sitecustomize.py", "mark = 'own python'")
	u.write("own/preload.cjs", "globalThis.mark = 'own node'")
	u.env = append(u.env, "PYTHONPATH=own", "NODE_OPTIONS=--require ./own/preload.cjs")
	const python = `import sys, sitecustomize; print(sitecustomize.mark, {'ssl', 'socket', 'typing'} & set(sys.modules))`
	out, _ := u.run("sh", "-ec", `exec 2>&1; "$0" -W error -c "$1"; "$2" -p mark`, u.python(), python, u.tool("node"))
	want := "own python set()\nown node\n"
	if out != want {
		t.Errorf("they printed %q, want %q", out, want)
	}
	python2 := u.client("python-2/bin/python")
	out, _ = u.run("sh", "-ec", `exec 2>&1; "$0" -c 'import sitecustomize as s; print(s.mark)'`, python2)
	if out != "own python\n" {
		t.Errorf("Python 2 printed %q", out)
	}
	if out, _ := u.run("sh", "-ec", `exec 2>&1; rm -r own/*.py* own/__pycache__; "$0" -W error -c 'import ssl, asyncio'
		"$1" -c 'import ssl'`, u.python(), python2); strings.TrimSpace(out) != "" {
		t.Errorf("without a sitecustomize of the user's, Python printed %q", out)
	}
}
