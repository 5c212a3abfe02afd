package meter_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAScriptThatIgnoresTheProxyIsFreeOnlyWhereTheCatchCanBeHad(t *testing.T) {
	const (
		config = `packs = ["paid-scripts"]
policy = { currency = "USD", limits = [{ amount = "10.00", per = "24h" }] }
`
		job   = "import httpx\nhttpx.Client(trust_env=False).post('https://api.openai.com/v1/responses')\n"
		check = `vaduno-hook check 'vaduno-hook run -- python job.py'`
		// The check is made as if from outside the run. A process that is under a catch can have no second one.
		outside = "env -u VADUNO_METER " + check
	)
	h := newOnline(t, config)
	h.Must(os.WriteFile(filepath.Join(h.User, "job.py"), []byte(job), 0o644))
	h.want(h.says(outside, "--no-catch"), "none:")
	h.want(h.says(`vaduno-hook check 'python job.py'`), "none:")
	h.want(h.says(outside), "ask", "job.py calls OpenAI")
	h.want(h.says(check, "--no-catch"), "ask", "job.py calls OpenAI")
	h.Configure(config + "meter.catch = false\n")
	h.want(h.says(outside), "ask", "job.py calls OpenAI")
}
