package deliver

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nicholas-fedor/shoutrrr/pkg/router"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/notify"
)

// post is a dispatcher whose destinations are in memory, for tests on a fake clock.
type post struct {
	*Dispatcher
	mu sync.Mutex
	// upAt is when the URL "down://" starts to work.
	upAt time.Time
	got  map[string][]notify.Notice
}

var everywhere = config.Notify{
	URLs: []string{"up://", "down://"}, On: []string{"approval", "denial"}, Dashboard: "https://desk.example",
}

func onFakeClock(t *testing.T, test func(*testing.T, *post)) {
	synctest.Test(t, func(t *testing.T) {
		p := &post{Dispatcher: New("", slog.New(slog.DiscardHandler)), got: map[string][]notify.Notice{}}
		defer p.Close()
		p.send = func(to notify.Destination, n notify.Notice) error {
			p.mu.Lock()
			defer p.mu.Unlock()
			if to.URL == "down://" && time.Now().Before(p.upAt) {
				return errors.New("down")
			}
			p.got[to.URL] = append(p.got[to.URL], n)
			return nil
		}
		test(t, p)
	})
}

// counts gives how many notices each message to a URL stood for.
func (p *post) counts(url string) (counts []int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, n := range p.got[url] {
		counts = append(counts, n.Count)
	}
	return counts
}

func denial(i int) notify.Notice {
	return notify.Notice{Kind: "denial", Message: fmt.Sprint("Denied ", i)}
}

func TestAFloodBecomesOneMessage(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *post) {
		for i := range 500 {
			p.Post(everywhere, denial(i), notify.Notice{Kind: "warning"})
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(time.Hour)
		counts := p.counts("up://")
		if !slices.Equal(counts, []int{500}) || !p.Idle() {
			t.Fatalf("the messages stood for %v", counts)
		}
		want := "vaduno: 500 denial notices, among them:\nDenied 0\nDenied 1\nDenied 2\nDenied 3\nDenied 4\n" +
			"https://desk.example/"
		got := p.got["up://"][0].Message
		if got != want {
			t.Errorf("the message is %q", got)
		}
	})
}

func TestAFloodThatGoesOnIsToldRarelyAndHoldsUpNoApproval(t *testing.T) {
	onFakeClock(t, func(t *testing.T, p *post) {
		for i := range 720 {
			p.Post(everywhere, denial(i))
			time.Sleep(5 * time.Second)
		}
		denials := len(p.counts("up://"))
		p.Post(everywhere, notify.Notice{Kind: "approval"})
		time.Sleep(2 * quiet)
		got := p.counts("up://")
		if denials > 10 || len(got) != denials+1 {
			t.Errorf("an hour of denials and one approval gave %v", got)
		}
		p.Close()
		total := 0
		for _, count := range p.counts("up://") {
			total += count
		}
		if total != 721 {
			t.Errorf("%d notices were told", total)
		}
	})
}

func TestOnlyTheDestinationThatFailedIsTriedAgain(t *testing.T) {
	for outage, want := range map[time.Duration][]int{30 * time.Minute: {2}, 2 * time.Hour: nil} {
		onFakeClock(t, func(t *testing.T, p *post) {
			p.upAt = time.Now().Add(outage)
			p.Post(everywhere, denial(1))
			time.Sleep(time.Minute)
			p.Post(everywhere, denial(2))
			time.Sleep(3 * time.Hour)
			up, down := p.counts("up://"), p.counts("down://")
			if !slices.Equal(up, []int{1, 1}) || !slices.Equal(down, want) || !p.Idle() {
				t.Errorf("after %s the messages stood for %v and %v", outage, up, down)
			}
		})
	}
}

func TestAMessageIsPlainShortAndHasNoSecret(t *testing.T) {
	var g digest
	for i := range 9 {
		g.add(notify.Notice{
			Kind: "approval", Approval: "apr_1", Link: "https://desk.example/#approval=apr_1",
			Message: fmt.Sprint(i, " <@U1> @here *a* _b_ ~c~ `d` [e](http://f) &lt;\n\x1b --password hunter2 ",
				strings.Repeat("x", 5000), " approve apr_1"),
		})
	}
	message := g.notice().Message
	lines := strings.Split(message, "\n")
	if len(lines) != 11 || len([]rune(message)) > 2000 || strings.Contains(message, "hunter2") ||
		lines[2] != "https://desk.example/#approval=apr_1" {
		t.Fatal(message)
	}
	rest, ends := strings.CutSuffix(lines[1], "approve apr_1")
	if !ends || strings.ContainsAny(rest, "<>@*_~`[]&\x1b") || strings.Contains(rest, "://") {
		t.Error(lines[1])
	}
}

func TestAnErrorKeepsItsCauseAndLosesTheURL(t *testing.T) {
	for _, c := range []struct{ url, err, want string }{
		{"telegram://123456:AAsecret@telegram?chats=1",
			`Post "https://api.telegram.org/bot123456:AAsecret/send": refused`, `Post "…": refused`},
		{"ifttt://KEYinHOST/?events=e", "lookup keyinhost: no such host", "lookup …: no such host"},
		{"smtp://me:p%40ssw0rd@mail.example", "535 bad password p@ssw0rd", "535 bad password …@…"},
		{"slack://hook:T00A-B00B-xyzzy@webhook", "404 for /T00A/B00B/xyzzy", "404 for /…/…/…"},
	} {
		got := withoutURL(c.err, c.url)
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
	for _, r := range Test(t.TempDir(),
		config.Notify{URLs: []string{"slak://s3cr3t", "slack://s3cr3t"}, Command: []string{"./missing", "s3cr3t"}}) {
		if r.Sent || r.Error == "" || strings.Contains(r.To+r.Error, "s3cr3t") {
			t.Errorf("%+v", r)
		}
	}
}

func TestTheSenderEmptiesTheOutboxAndLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := t.TempDir()
		outbox, letter := notify.Outbox(home),
			`{"to":{"urls":["none://"],"on":["denial"]},"notices":[{"kind":"denial"}]}`
		if err := errors.Join(os.Mkdir(filepath.Join(home, "notices"), 0o700),
			os.WriteFile(filepath.Join(home, "notices", "1.json"), []byte(letter), 0o600)); err != nil {
			t.Fatal(err)
		}
		lock := outbox.Lock()
		if outbox.Lock() != nil {
			t.Error("the outbox has two senders")
		}
		var log strings.Builder
		err := Outbox(t.Context(), home, lock, slog.New(slog.NewTextHandler(&log, nil)))
		if err != nil || !strings.Contains(log.String(), "level=ERROR") {
			t.Errorf("%v: %s", err, &log)
		}
		next := outbox.Lock()
		if next == nil || next.Close() != nil {
			t.Error("the lock is still held")
		}
	})
}

func TestTheConfigAcceptsEveryServiceThatCanBeSentTo(t *testing.T) {
	whole := map[string]string{
		"slack": "slack://hook:T00000000-B00000000-XXXXXXXXXXXXXXXXXXXXXXXX@webhook",
		"smtp":  "smtp://me:password@mail.example:587/?from=a@mail.example&toAddresses=b@mail.example",
	}
	services := new(router.ServiceRouter)
	for _, service := range services.ListServices() {
		address := cmp.Or(whole[service], service+"://host.example/path")
		if _, err := config.Parse("test", fmt.Appendf(nil, "version = 1\nnotify.urls = [%q]", address)); err != nil {
			t.Errorf("%s: %v", address, err)
		}
	}
	for _, address := range whole {
		if _, err := services.Locate(address); err != nil {
			t.Errorf("%s: %v", address, err)
		}
	}
}
