package resolve

import (
	"slices"
	"strings"
	"unicode"

	"github.com/vaduno/vaduno-hook/internal/policy"
)

// maxReference bounds a reference, which goes into the journal. Like the rule that it be one word, it keeps a
// response's prose out.
const maxReference = 128

// refer gives each payment the vendor's id for it. A line prints its results in order, so the first payment takes the
// first id. If the output has more or fewer ids than there are payments, nothing says which belongs to which, and none
// is taken.
func (res *resolution) refer(intents []policy.Intent, payments []payment) {
	for _, p := range payments[:min(len(payments), maxDocuments)] {
		var ids []string
		for _, document := range res.response().documents {
			id, _ := p.seeing(document).text("reference")
			isWord := !strings.ContainsFunc(id, func(r rune) bool {
				return unicode.IsSpace(r) || !unicode.IsGraphic(r)
			})
			if id != "" && len(id) <= maxReference && isWord && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
		alike := slices.DeleteFunc(slices.Clone(payments), func(other payment) bool {
			return other.Values["reference"] != p.Values["reference"]
		})
		if len(ids) == len(alike) {
			intents[p.index].Reference = ids[slices.IndexFunc(alike, func(other payment) bool {
				return other.index == p.index
			})]
		}
	}
}
