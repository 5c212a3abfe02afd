package resolve

import (
	"slices"

	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/shell"
)

// askAboutTyping makes a person decide on a line that opens a prompt, where no rule would see what is typed there.
func (res *resolution) askAboutTyping(intents []policy.Intent) ([]policy.Intent, error) {
	if !res.call.UnseenInput || res.call.Done || !res.call.Is(KindShell) {
		return intents, nil
	}
	analysed := res.lines[source{}]
	if analysed == nil {
		text, _ := res.call.Shell()
		var err error
		analysed, err = analyze(text, res.call.Dir, false)
		if err != nil {
			return nil, err
		}
	}
	program := shell.Waiting(analysed.invocations)
	if program == "" {
		return intents, nil
	}
	if len(intents) == 0 || intents[0].SellerAction != "" {
		intents = slices.Insert(intents, 0, policy.Intent{Rule: "interactive", Product: "an open " + program})
	}
	if intents[0].Ask != "" {
		intents[0].Ask += "; "
	}
	intents[0].Ask += "the line leaves " + program +
		" waiting for input, and this host does not show the guard what is typed there. " +
		"A line that holds the commands themselves can be checked, and needs no approval for this"
	return intents, nil
}
