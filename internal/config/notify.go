package config

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/config/tomldoc"
	"github.com/vaduno/vaduno-hook/internal/text"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// The kinds of notice that a config can ask for.
const (
	OnApproval = "approval"
	OnWarning  = "warning"
	OnDenial   = "denial"
	OnFrozen   = "frozen"
)

// Notify says where notices go. The zero value sends none.
type Notify struct {
	// URLs hold credentials, so no message may quote them.
	URLs    []string `json:"urls,omitzero"`
	Command []string `json:"command,omitzero"`
	On      []string `json:"on,omitzero"`
	// Dashboard is the address that notices link to, without a slash at its end.
	Dashboard string `json:"dashboard,omitzero"`
}

// IsSet reports whether notices have anywhere to go.
func (n Notify) IsSet() bool { return len(n.URLs) > 0 || len(n.Command) > 0 }

// Wants reports whether notices of a kind are sent.
func (n Notify) Wants(kind string) bool { return n.IsSet() && slices.Contains(n.On, kind) }

// Notify gives the settings of notices. A nil config has none.
func (c *Config) Notify() (n Notify) {
	if c != nil && c.notify != "" {
		// It cannot fail: this build encoded it, and the snapshot's checksum held.
		_ = wire.DecodeRecord([]byte(c.notify), &n)
	}
	return n
}

func (c *Config) readNotify(table *node) {
	kinds := []string{OnApproval, OnWarning, OnDenial, OnFrozen}
	settings := Notify{On: kinds}
	table.Read(tomldoc.Fields{
		"urls": func(n *node) {
			for _, item := range n.Items() {
				address := noticeURL(item)
				if !slices.Contains(settings.URLs, address) {
					settings.URLs = append(settings.URLs, address)
				}
			}
		},
		"command": func(n *node) {
			settings.Command = n.Texts()
			isList := !slices.Contains(n.Items(), n)
			if !isList || slices.Index(settings.Command, "") == 0 {
				n.Fail(
					`must be a list of a program and its arguments, as in command = ["/usr/local/bin/tell-me", "--loud"]`,
				)
			}
		},
		"on": func(n *node) {
			settings.On = nil
			for _, item := range n.Items() {
				settings.On = append(settings.On, item.OneOf(kinds...))
			}
		},
		"dashboard": func(n *node) {
			settings.Dashboard = strings.TrimRight(strings.TrimSpace(n.Text()), "/")
			u, err := url.Parse(settings.Dashboard)
			if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" ||
				strings.ContainsAny(settings.Dashboard, "@?# <>") {
				n.Fail(
					`must be a plain address such as "https://HOST:7420": every notice shows it, so leave out any token, password or query`,
				)
			}
		},
	})
	encoded, err := wire.EncodeRecord(settings)
	table.Check(err)
	c.notify = string(encoded)
}

func noticeURL(n *node) string {
	address := strings.TrimSpace(n.Text())
	switch u, err := url.Parse(address); {
	case err != nil || !strings.HasPrefix(address[len(u.Scheme):], "://"):
		n.Fail(
			`a URL here looks like "ntfy://ntfy.sh/TOPIC" or "generic+https://HOST/PATH", with any special character of a password percent-encoded`,
		)
	case u.Scheme == "http" || u.Scheme == "https":
		n.Fail(
			`a URL here starts with its service: for a plain webhook write "generic+%s://…", and for Slack "slack://hook:T…-B…-X…@webhook"`,
			u.Scheme,
		)
	default:
		n.Check(checkService(u))
	}
	return address
}

// noticeServices are those of shoutrrr, which the hook cannot link. A test of the sender keeps the two lists the same.
const noticeServices = "bark discord generic generic+http generic+https googlechat gotify hangouts ifttt join lark " +
	"logger matrix mattermost notifiarr notifiarr+http notifiarr+https ntfy opsgenie pagerduty pushbullet pushover " +
	"rocketchat signal slack smtp teams teams+https telegram wecom zulip"

// checkService refuses a URL to which nothing could ever be sent. It knows the parts that the services of the manual
// need. Its error quotes nothing of the URL, which may hold a secret anywhere.
func checkService(u *url.URL) error {
	query := map[string]bool{}
	for key, values := range u.Query() {
		query[strings.ToLower(key)] = values[0] != ""
	}
	const slackToken = `[A-Z0-9]{9,}[-/,][A-Z0-9]{9,}[-/,][A-Za-z0-9]{24,}`
	switch {
	case !text.Among(u.Scheme, noticeServices):
		return errors.New("a URL here starts with one of these services: " + strings.ReplaceAll(noticeServices, " ",
			", "))
	case u.Hostname() == "" && u.Scheme != "logger":
		return errors.New(`a URL here needs a host, as in "ntfy://ntfy.sh/TOPIC"`)
	case u.Scheme == "ntfy" && (strings.Trim(u.Path, "/") == "" || strings.Contains(u.Path, " ")):
		return errors.New(`an ntfy URL needs a server and a topic without spaces, as in "ntfy://ntfy.sh/TOPIC"`)
	case u.Scheme == "smtp" && (!query["from"] && !query["fromaddress"] || !query["to"] && !query["toaddresses"]):
		return errors.New(`an smtp URL needs a sender and a recipient: end it with "/?from=ADDRESS&to=ADDRESS"`)
	case u.Scheme == "slack" && !regexp.MustCompile(slackToken).MatchString(u.User.String()+u.Host+u.Path):
		return errors.New(`a Slack URL needs the three parts of its token, as in "slack://hook:T…-B…-X…@webhook"`)
	}
	return nil
}
