package shell

import (
	"strings"
	"testing"
)

func TestWaiting(t *testing.T) {
	const waits = `bash|touch a; bash --norc|/bin/sh -i|exec zsh -l|env A=1 bash|bash -s a b|bash -c 'cd x && sh'|bash -|$SHELL|exec "$SHELL" -l|` +
		`sudo -i|sudo -u a bash|su - a|script -q /dev/null|ssh -p 22 box|tmux|tmux attach -t a|poetry shell|source /dev/stdin|if true; then bash; fi|` +
		`python3|python3.12 -q|python -|python -i a.py|python -i -c 'x=1'|python -m asyncio|python -m pdb a.py|uv run python|.venv/bin/python -v|ipython|` +
		`node|node -i -e 1|npx tsx|deno|deno repl|irb|php -a|perl|lua|pwsh|timeout 60 python|bash </dev/tty|` +
		`docker run --rm -it debian bash|kubectl exec -it pod -- sh|docker compose exec web sh`
	const free = `ls|bash a.sh|bash -c ls|bash -lc 'go test ./...'|bash -n a.sh|bash --version|sh <a.sh|bash <<<ls|bash </dev/null|source .env|. .venv/bin/activate|` +
		`which bash python|command -v node|echo bash|echo $SHELL|apt install python3 bash|conda create -n a python -y|chsh -s /bin/bash|pyenv which python|$CC|` +
		`python a.py|python -V|python3 -VV|python --version|python -c 'print(1)'|python -m pytest -i|python -m http.server|python a.py -i|python - <<<1|ipython a.py|` +
		`pwsh -Version|pwsh -NoProfile -c ls|pwsh a.ps1|node -v|node --test|node --run build|node -e 1|node a.js|bun|bun test|deno fmt|npx tsx a.ts|ruby -v|perl -V|perl -pi -e s/a/b/ f|perl -ne print f|php -m|php -S localhost:1|awk -f a|` +
		`sudo ls|sudo -l|su -c ls|script -qc ls|ssh box ls|ssh -T git@example.com|ssh -N -L 1:a:2 box|ssh -V|tmux ls|tmux new -d -s a|crontab -l|` +
		`docker run --rm node|docker pull python|docker run -dit debian bash|docker exec -i db ls|docker compose up node|cat|npm run dev|git commit -m bash`
	check := func(line string, want bool) {
		invocations, err := Analyze(line, Options{})
		if got := Waiting(invocations); err != nil || (got != "") != want {
			t.Errorf("%s: %q, %v", line, got, err)
		}
	}
	for _, line := range append(strings.Split(waits, "|"), "cat | bash", "cat a - | python", "ls || bash") {
		check(line, true)
	}
	for _, line := range append(strings.Split(free, "|"), "curl -s a.example | sh", "echo 1 | python",
		"cat a.py | python", "ls | xargs -n1 bash", "cat <<<ls | sh", "ls | tee a | sh") {
		check(line, false)
	}
}
