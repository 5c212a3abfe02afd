package shell_test

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/request"
	"github.com/vaduno/vaduno-hook/internal/shell"
	"github.com/vaduno/vaduno-hook/internal/testkit"
)

// reading is what a rule goes by in a request.
type reading struct{ method, body, query, login string }

// curlPieces are options that change a request, in their full, short, abbreviated and negated forms, and some that do
// not.
var curlPieces = strings.Split(
	"-G|--get|--ge|--no-get|--no-ge|-sG|-I|--head|--no-head|-X POST|-XPUT|--request GET|--REQUEST POST|"+
		"-d amount=1|--data amount=2|--data-r amount=3|--data-b a=b|--data-u amount=4|--DATA amount=5|-F "+
		"amount=6|--form-s amount=7|"+
		"--url-q amount=8|-u test:|--user live:|--oauth2-bearer live|--oauth2 test|--oa other|-H "+
		"Authorization:own|--heade Authorization:own|"+
		"--basic|--no-basic|--user-a -G|--refer -d|--alt-svc -G|--tls-m "+
		"1.3|--no-globoff|--no-buffer|--no-progress-meter|--compressed|--netrc-o", "|")

func TestAgainstCurl(t *testing.T) {
	mixes := []string{
		"-u test: --oauth2-bearer live -d amount=1", "-G --no-get -d amount=1", "-G -F amount=1", "--data-r amount=1",
	}
	compare(t, "curl -q OPTIONS URL", append(mixes, mixed(curlPieces, 250)...))
}

func TestAgainstWget(t *testing.T) {
	pieces := strings.Split(
		"--post-data amount=1|--post-data=amount=2|--post-d amount=3|--post-file /dev/null|--method PUT|--me=post|"+
			"--method=POST --body-data amount=4|--method GET|--header "+
			"Authorization:own|--hea=Authorization:own|-qO-|-nv|-U --post-data=amount=5|"+
			"-e post_data=amount=6|-e robots=off|--auth-no-challenge --user test --password=", "|")
	compare(t, "wget -t 1 OPTIONS URL", mixed(pieces, 120))
}

var httpieMixes = []string{
	"URL", "-I URL", "-I POST URL amount=1", "-I URL amount=2", "-I put URL amount==3",
	"-I URL amount:=4 Authorization:own",
	"-I GET URL amount==5", "-I -a test: URL amount=6", "-I -A bearer -a live URL amount=7", "-I --raw amount=8 URL",
	"-I -p b URL to=a:b amount=9",
	"-I URL amount=@/dev/null", "--offline -I URL amount=1",
	"-I --offline --no-offline URL amount=1", "-I --time 5 URL amount=1", "-I --ra GET URL", "-I --no-ignore-stdin URL",
	"-I --http-version 1.1 URL amount=1",
}

func TestAgainstHTTPie(t *testing.T) { compare(t, "http --form OPTIONS", httpieMixes) }

func TestAgainstXh(t *testing.T) { compare(t, "xh --form OPTIONS", httpieMixes) }

func TestOtherClientsAreSuspectedWhereCurlIs(t *testing.T) {
	for line, want := range map[string]string{
		"doppler run -- wget -t1 ADDR --post-data amount=5":                "?5 doubt",
		"docker run alpine wget -t1 ADDR --post-data amount=5":             "?5 doubt",
		"doppler run -- http -f ADDR amount=5":                             "?5 doubt",
		"W=wget; $W -t1 ADDR --post-data amount=5":                         "?5 doubt",
		"$(which http) -f ADDR amount=5":                                   "?5 doubt",
		`python3 -c 'import os; os.system("wget ADDR --post-data a")'`:     "? doubt repeats",
		`python3 -c 'import os; os.system("http ADDR amount=5")'`:          "? doubt repeats",
		`python3 -c 'import os; os.system("cd a && xh ADDR amount=5")'`:    "? doubt repeats",
		`python3 -c 'import subprocess; subprocess.run(["http", "ADDR"])'`: "? doubt repeats",
		`python3 -c 'import subprocess, http.client; get("ADDR")'`:         "",
		"docker run --name curl image http -f POST ADDR amount=5":          "?5 doubt",
		"wget ADDR --post-data amount=5 'unclosed":                         "? doubt repeats",
		"python -m httpie -f ADDR amount=5":                                "=5",
		"wget -t1 ADDR --post-data amount=5 -O $OUT":                       "?5",
		"wget -t1 ADDR --post-data amount=5 -e tries=9":                    "?5 doubt",
		"http -f -a $KEY: ADDR amount=5":                                   "=5",
		"http -f -o $OUT ADDR amount=5":                                    "?5",
		"http -f --$MORE ADDR amount=5":                                    "?5 doubt",
		"http -f -a test: --no-auth ADDR amount=5":                         "?5 doubt",
		"http $FLAGS POST ADDR amount=5":                                   "? doubt",
		`http POST "$FLAG" ADDR amount=5`:                                  "?5 doubt ? doubt",
		"echo ADDR | xargs http -I":                                        "? doubt repeats",
		"http --offline ADDR amount=5":                                     "",
		`U=ADDR; http GET "$U" limit==3 Accept:application/json`:           "",
		"doppler run -- wget ADDR":                                         "",
		"doppler run -- echo wget ADDR --post-data amount=5":               "",
		"docker run --name https image https -f POST ADDR amount=5":        "?5 doubt",
		"wrap http --offline x -- http -f POST ADDR amount=5":              "?5 doubt",
		"wrap " + strings.Repeat("xh ", 100) + "POST ADDR amount=5":        "? doubt repeats",
		"wrap " + strings.Repeat("xh ", 100) + "POST example.com amount=5": "",
		"$BROWSER ADDR": "",
	} {
		if got := showRequests(requests(t, strings.ReplaceAll(line, "ADDR", "https://api.stripe.com/v1/refunds"),
			refunds)); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

// mixed gives seeded mixes of up to five pieces.
func mixed(pieces []string, count int) (mixes []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for range count {
		mix := ""
		for range 1 + random.IntN(5) {
			mix += " " + pieces[random.IntN(len(pieces))]
		}
		mixes = append(mixes, mix)
	}
	return mixes
}

// compare has a real client send each mix of options to a server on loopback. Whatever is read as known must be what it
// sent.
func compare(t *testing.T, template string, mixes []string) {
	client, _, _ := strings.Cut(template, " ")
	if _, err := exec.LookPath(client); err != nil {
		testkit.Skip(t, "needs %s", client)
	}
	arrived := make(chan reading, 8)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		sent := reading{method: r.Method, query: r.URL.Query().Get("amount"), login: r.Header.Get("Authorization")}
		if user, _, ok := r.BasicAuth(); ok {
			sent.login = user + ":"
		}
		r.Method = http.MethodPost // The body is read whatever the method.
		sent.body = r.PostFormValue("amount")
		arrived <- sent
	}))
	defer server.Close()
	dir, compared := t.TempDir(), 0
	// HTTPie would otherwise ask its makers for a newer version.
	if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"disable_update_warnings": true}`),
		0o600); err != nil {
		t.Fatal(err)
	}
	for _, mix := range mixes {
		line := strings.Replace(strings.Replace(template, "OPTIONS", mix, 1), "URL", server.URL+"/pay", 1)
		cmd := exec.CommandContext(t.Context(), client, strings.Fields(line)[1:]...)
		cmd.Stdin = strings.NewReader("")
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "HTTPIE_CONFIG_DIR=" + dir}
		_ = cmd.Run() // A client refuses some mixes.
		if len(arrived) == 0 {
			continue
		}
		sent, found := <-arrived, requests(t, line, "127.0.0.1/pay")
		if compared++; len(found) != 1 {
			t.Fatalf("%s is read as %d requests", line, len(found))
		}
		if client == "curl" && found[0].Method == shell.Hole {
			t.Errorf("%s is read with an unknown method", line)
		}
		if read := readingOf(found[0], sent); read != sent {
			t.Errorf("%s\nsent %+v\nread %+v", line, sent, read)
		}
	}
	if t.Logf("%s sent %d of %d", client, compared, len(mixes)); compared < len(mixes)/4 {
		t.Error(client, "is not reaching the server")
	}
}

// readingOf takes from sent each part that is read as unknown.
func readingOf(r request.Request, sent reading) reading {
	field := func(f request.Fields, sent string) string {
		if v := f.Get("amount"); v.State != shell.Unknown {
			return v.Text
		}
		return sent
	}
	read := reading{r.Method, field(r.Body, sent.body), field(r.Query, sent.query), r.User.Text}
	if r.Method == shell.Hole {
		read.method = sent.method
	}
	for _, header := range r.Headers {
		if read.login = strings.TrimSpace(strings.TrimPrefix(header.Text, "Authorization:")); !header.Known() {
			read.login = sent.login
		}
	}
	return read
}
