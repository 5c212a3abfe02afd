package shell_test

import (
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/shell"
)

// reading is what a rule goes by in a request.
type reading struct{ method, body, query, login string }

// curlPieces are options that change a request, in their full, short, abbreviated and negated forms, and some that do not.
var curlPieces = strings.Split("-G|--get|--ge|--no-get|--no-ge|-sG|-I|--head|--no-head|-X POST|-XPUT|--request GET|--REQUEST POST|"+
	"-d amount=1|--data amount=2|--data-r amount=3|--data-b a=b|--data-u amount=4|--DATA amount=5|-F amount=6|--form-s amount=7|"+
	"--url-q amount=8|-u test:|--user live:|--oauth2-bearer live|--oauth2 test|--oa other|-H Authorization:own|--heade Authorization:own|"+
	"--basic|--no-basic|--user-a -G|--refer -d|--alt-svc -G|--tls-m 1.3|--no-globoff|--no-buffer|--no-progress-meter|--compressed|--netrc-o", "|")

// TestAgainstCurl sends seeded mixes of options to a server on loopback. Whatever is read as known must be what curl sent.
func TestAgainstCurl(t *testing.T) {
	curl, err := exec.LookPath("curl")
	if err != nil {
		t.Skip("needs curl")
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
	random, dir, compared := rand.New(rand.NewPCG(1, 2)), t.TempDir(), 0
	mixes := []string{"-u test: --oauth2-bearer live -d amount=1", "-G --no-get -d amount=1", "-G -F amount=1", "--data-r amount=1"}
	for range 250 {
		mix := ""
		for range 1 + random.IntN(5) {
			mix += " " + curlPieces[random.IntN(len(curlPieces))]
		}
		mixes = append(mixes, mix)
	}
	for _, mix := range mixes {
		args := slices.Concat([]string{"-q"}, strings.Fields(mix), []string{server.URL + "/pay"})
		cmd := exec.CommandContext(t.Context(), curl, args...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
		_ = cmd.Run() // curl refuses some mixes.
		if len(arrived) == 0 {
			continue
		}
		sent, found := <-arrived, requests(t, "curl "+strings.Join(args, " "), "127.0.0.1/pay")
		if compared++; len(found) != 1 {
			t.Fatalf("curl %s is read as %d requests", mix, len(found))
		}
		if read := readingOf(found[0], sent); read != sent {
			t.Errorf("curl %s\nsent %+v\nread %+v", mix, sent, read)
		}
	}
	if t.Logf("curl sent %d of %d", compared, len(mixes)); compared < len(mixes)/4 {
		t.Error("curl is not reaching the server")
	}
}

// readingOf takes from sent each part that is read as unknown.
func readingOf(r shell.Request, sent reading) reading {
	field := func(f shell.Fields, sent string) string {
		if v := f.Get("amount"); v.State != shell.Unknown {
			return v.Text
		}
		return sent
	}
	read := reading{r.Method, field(r.Body, sent.body), field(r.Query, sent.query), r.User.Text}
	for _, header := range r.Headers {
		if read.login = strings.TrimSpace(strings.TrimPrefix(header.Text, "Authorization:")); !header.Known() {
			read.login = sent.login
		}
	}
	return read
}
