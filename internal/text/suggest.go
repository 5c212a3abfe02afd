package text

import (
	"strconv"
	"strings"

	"github.com/xrash/smetrics"
)

// Suggest gives advice for a word that is not among the choices. It names the nearest choice, or lists all if none is
// near.
func Suggest(word string, choices []string) string {
	word = strings.ToLower(Clip(word, 64))
	best, least := "", len(word)/3+2
	for _, choice := range choices {
		d := smetrics.WagnerFischer(word, strings.ToLower(choice), 1, 1, 1)
		if len(word) >= 4 && strings.HasPrefix(choice, word[:min(len(word), 5)]) {
			d = min(d, len(word)/3+1)
		}
		if d < least {
			best, least = choice, d
		}
	}
	switch {
	case best != "":
		return "did you mean " + strconv.Quote(best) + "?"
	case len(choices) == 0:
		return "there is none to choose from"
	}
	return "choose from " + strings.Join(choices, ", ")
}
