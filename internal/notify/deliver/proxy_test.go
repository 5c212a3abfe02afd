package deliver

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/config"
)

var proxied = []string{
	"ntfy://ntfy.invalid/topic",
	"ntfy://plain-ntfy.invalid/topic?scheme=http",
	"gotify://gotify.invalid/Aaa.bbb.ccc.ddd",
	"mattermost://mattermost.invalid/token",
	"generic://generic.invalid/hook",
	"rocketchat://rocketchat.invalid/tokenA/tokenB",
}

func TestEveryServiceUsesTheProxyOfItsProcess(t *testing.T) {
	// A process reads its proxy variables only once, so the sender is a new one.
	if os.Getenv("VADUNO_TEST_SEND") != "" {
		Test(t.TempDir(), config.Notify{URLs: proxied})
		return
	}
	var asked sync.Map
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.URL.Hostname(), true)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer proxy.Close()
	sender := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	sender.Env = []string{"VADUNO_TEST_SEND=1", "HTTPS_PROXY=" + proxy.URL, "HTTP_PROXY=" + proxy.URL}
	out, err := sender.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, address := range proxied {
		_, seen := asked.Load(strings.Split(address, "/")[2])
		if !seen {
			t.Errorf("%s went round the proxy", address)
		}
	}
}
