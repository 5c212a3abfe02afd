package deliver

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/notify"
	"github.com/vaduno/vaduno-hook/internal/secret"
	"github.com/vaduno/vaduno-hook/internal/text"
)

const (
	// mostShown is how many different notices one message quotes.
	mostShown = 5
	// messageLength is shared by the notices of a message. With their links, it fits Discord's 2,000 characters.
	messageLength = 1200
)

// digest is some notices of one kind that go out as one message.
type digest struct {
	shown []notify.Notice
	count int
}

func (g *digest) add(n notify.Notice) { g.merge(digest{[]notify.Notice{n}, 1}) }

func (g *digest) merge(later digest) {
	g.count += later.count
	for _, n := range later.shown {
		if len(g.shown) < mostShown && !slices.ContainsFunc(g.shown, func(s notify.Notice) bool {
			return s.Message == n.Message
		}) {
			g.shown = append(g.shown, n)
		}
	}
}

var masker = sync.OnceValue(secret.NewMasker)

// notice gives the message to send. Its other fields are those of the first notice.
func (g *digest) notice() notify.Notice {
	var lines, links []string
	if g.count > 1 {
		lines = append(lines, fmt.Sprintf("%d %s notices, among them:", g.count, g.shown[0].Kind))
	}
	for _, n := range g.shown {
		lines = append(lines, plain(shorten(masker().Text(n.Message), messageLength/len(g.shown))))
		if n.Link != "" && (n.Approval != "" || n.Run != "" || n.Event != 0) {
			lines = append(lines, n.Link)
		} else if n.Link != "" {
			links = []string{n.Link}
		}
	}
	n := g.shown[0]
	n.Message, n.Count = "vaduno: "+strings.Join(append(lines, links...), "\n"), g.count
	return n
}

// shorten cuts the middle out of a long message, because its end says what to do.
func shorten(s string, most int) string {
	all := []rune(s)
	if len(all) > most {
		return text.Clip(s, most-most/3) + string(all[len(all)-most/3:])
	}
	return s
}

func linkOf(settings config.Notify, n notify.Notice) string {
	switch {
	case settings.Dashboard == "":
		return ""
	case n.Run != "":
		return settings.Dashboard + "/#runs?id=" + url.QueryEscape(n.Run)
	case n.Approval != "":
		return settings.Dashboard + "/#approval=" + url.QueryEscape(n.Approval)
	case n.Event != 0:
		return fmt.Sprintf("%s/#journal?event=%d", settings.Dashboard, n.Event)
	}
	return settings.Dashboard + "/"
}

// plain makes one line that no service reads as a mention, a link or markup. Each service has its own syntax, and a
// webhook or a command may pass the text on to any of them, so their characters are replaced by ones that look alike.
func plain(s string) string {
	line := []rune(strings.NewReplacer(
		" && ", " && ", // Keep it: it is no HTML entity, and a person may paste the commands that it joins.
		"<", "‹", ">", "›", "&", "＆", "@", "＠", "#", "＃", "*", "∗", "`", "ˋ", "~", "∼", "|", "¦", "[", "［", "]", "］",
		"://", "∶//",
	).Replace(text.Safe(s)))
	inWord := func(i int) bool {
		return i >= 0 && i < len(line) && (unicode.IsLetter(line[i]) || unicode.IsDigit(line[i]))
	}
	for i, r := range line {
		if r == '_' && (!inWord(i-1) || !inWord(i+1)) { // Inside a word, as in an id or a code, it starts no emphasis.
			line[i] = '＿'
		}
	}
	return string(line)
}
