package deliver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nicholas-fedor/shoutrrr/pkg/router"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/notify"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// sendTimeout bounds one try. It lets a test end within one request to the server.
const sendTimeout = 8 * time.Second

// send tries once, and leaves the result in the home for its status. Its error is safe to print.
func send(to notify.Destination, dir string, n notify.Notice) (err error) {
	defer func() { notify.Outbox(dir).Remember(to, err) }()
	_, err = fault.Within(context.Background(), sendTimeout, func(ctx context.Context) (struct{}, error) {
		if to.URL == "" {
			return struct{}{}, run(ctx, dir, to.Command, n)
		}
		service, err := new(router.ServiceRouter).Locate(to.URL)
		switch {
		case errors.Is(err, router.ErrUnknownService):
			return struct{}{}, errors.New("there is no such service: check how the URL starts")
		case err != nil:
			return struct{}{}, errors.New("the service does not accept the URL as it is written, or its sign-in failed")
		}
		useProxy(service)
		return struct{}{}, service.Send(n.Message, nil)
	})
	switch {
	case errors.Is(err, fault.ErrLate):
		return fmt.Errorf("it did not finish within %s", sendTimeout)
	case err != nil:
		return errors.New(text.Safe(text.Clip(withoutURL(err.Error(), to.URL), 300)))
	}
	return nil
}

// run gives the notice to the owner's command. Its output is dropped, because it may repeat a credential.
func run(ctx context.Context, dir string, argv []string, n notify.Notice) error {
	var input bytes.Buffer
	if err := wire.WriteLine(&input, n); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = dir, &input, time.Second
	// On a team's server, our own environment holds the database's password.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	account, err := user.Current()
	if err == nil {
		cmd.Env = append(cmd.Env, "HOME="+account.HomeDir)
	}
	return cmd.Run()
}

// withoutURL removes from an error every address, and every word that holds a word of the URL. A service builds its
// requests from any part of its URL, even the host, and a server's answer may repeat them.
func withoutURL(message, address string) string {
	if address == "" {
		return message
	}
	word := regexp.MustCompile(`[\pL\pN]+`)
	_, address, _ = strings.Cut(address, "://")
	decoded, _ := url.QueryUnescape(address)
	secrets := word.FindAllString(strings.ToLower(address+" "+decoded), -1)
	message = regexp.MustCompile(`[\w+]+://[^\s"]+`).ReplaceAllString(message, "…")
	return word.ReplaceAllStringFunc(message, func(w string) string {
		lower := strings.ToLower(w)
		if slices.ContainsFunc(secrets, func(s string) bool {
			return s == lower || len(s) >= 4 && strings.Contains(lower, s)
		}) {
			return "…"
		}
		return w
	})
}

// Test sends a test to every destination at once, without a second try.
func Test(dir string, settings config.Notify) []notify.Result {
	n := notify.OfTest()
	n.Link = linkOf(settings, n)
	var message digest
	message.add(n)
	all := notify.Destinations(settings)
	results := make([]notify.Result, len(all))
	var sending sync.WaitGroup
	for i, to := range all {
		sending.Go(func() {
			err := send(to, dir, message.notice())
			results[i] = (notify.Result{To: to.Name, Sent: err == nil})
			if err != nil {
				results[i].Error = err.Error()
			}
		})
	}
	sending.Wait()
	return results
}
