package shell_test

import (
	"path"
	"testing"

	"github.com/vaduno/vaduno-hook/internal/shell"
)

func TestOtherNames(t *testing.T) {
	rules := []string{
		"stripe pay", "twilio pay", "aws pay", "gcloud pay", "az pay", "terraform pay", "cdk pay", "claude pay",
		"codex pay", "aider pay",
	}
	for want, starts := range map[string][]string{
		"5": {
			"npx @stripe/cli", "npx -y @stripe/cli@1.2.3", "npm --yes exec -- twilio-cli@latest", "pnpm dlx aws-cdk@2",
			"pnpm -C app dlx aws-cdk",
			"bunx @anthropic-ai/claude-code", "bun x @openai/codex@0.1", "yarn dlx twilio-cli",
			"deno run -A npm:@stripe/cli@1",
			"python -m awscli", "python3.12 -u -m azure.cli", "uv run -m awscli", "uvx awscli@1.32",
			"uvx --from awscli aws", "uvx 'aider-chat[help]>=0.8'",
			"uv tool run aider-chat", "pipx run awscli==1.32", "python -m pipx run azure-cli",
			"docker run --rm -it stripe/stripe-cli", "podman run -e K=v -v a:/b docker.io/stripe/stripe-cli:v1.2",
			"sudo docker container run amazon/aws-cli",
			"docker --context x run public.ecr.aws/aws-cli/aws-cli:2@sha256:0a",
			"nerdctl run localhost:5000/hashicorp/terraform:1.9",
			"docker run gcr.io/google.com/cloudsdktool/google-cloud-cli:slim gcloud",
			"docker run google/cloud-sdk gcloud",
			"docker run mcr.microsoft.com/azure-cli az", "docker run --entrypoint /bin/stripe stripe/stripe-cli",
			"docker run --entrypoint= amazon/aws-cli aws",
		},
		"unknown": {
			"docker run --restart always stripe/stripe-cli", "docker run --new-option x stripe/stripe-cli",
			"docker run $OPTIONS amazon/aws-cli",
			"kubectl run x --image amazon/aws-cli -- aws", "docker compose run aws-cli", "mystery npx @stripe/cli",
			"docker create stripe/stripe-cli",
		},
		"none": {"docker pull stripe/stripe-cli", "npm install @stripe/cli", "pip install awscli",
			"docker run --entrypoint echo stripe/stripe-cli", "npx @angular/cli"},
	} {
		for _, start := range starts {
			if got := verdict(matches(t, start+" pay -a 5", shell.Options{}, rules...)); got != want {
				t.Errorf("%q: got %s, want %s", start, got, want)
			}
		}
	}
}

func TestALaunchersFolderIsFollowed(t *testing.T) {
	for _, line := range []string{
		"uv --directory app run job", "uv run --directory=app job", "uv -q --directory app run python job",
		"poetry -C app run python job",
		"pnpm --dir app exec node job", "yarn --cwd app exec node job", "conda run -n x --cwd app python job",
		"ruby -C app job", "bun --cwd app run job",
		"go -C app run job", "go run -C app job",
	} {
		line += ".py"
		invocations, err := shell.Analyze(line, shell.Options{Dir: "/w"})
		must(t, err)
		inv := invocations[len(invocations)-1]
		if _, files := inv.Sources(); len(files) != 1 ||
			path.Join(inv.Dir.Text, files[0]) != "/w/app/job.py" && files[0] != "app/job.py/main.go" {
			t.Errorf("%q runs %v in %s", line, files, inv.Dir)
		}
	}
}

func TestAComputedScriptInsideAnotherIsNotTooDeep(t *testing.T) {
	for _, start := range []string{"ssh box", "tmux new -d", "sudo sh -c", "sudo ssh box tmux new", "eval"} {
		if got := verdict(matches(t, start+` "sh -c '$STEP'"`, shell.Options{}, "paycli send")); got != "none" {
			t.Errorf("%s: got %s", start, got)
		}
		if got := verdict(matches(t, `STEP='paycli send -a 5'; `+start+` "sh -c '$STEP'"`, shell.Options{},
			"paycli send")); got != "unknown" {
			t.Errorf("%s with a payment: got %s", start, got)
		}
	}
}
