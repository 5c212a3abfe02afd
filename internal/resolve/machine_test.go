package resolve

import (
	"strings"
	"testing"
)

func TestMachinesFollowTheOwnersSettings(t *testing.T) {
	const (
		micro  = "aws ec2 run-instances --instance-type t3.micro --count 2"
		silent = "[estimates]\naws-instances = { ask = false }\ngcp-instances = { ask = false }"
	)
	for _, c := range []struct{ settings, line, want string }{
		{"", micro, "ask 0.4992 USD to aws.amazon.com"},
		{"[assume]\nhours = 720", micro, "ask 14.976 USD to aws.amazon.com"},
		{"[assume]\nhours = 0.5", micro, "ask 0.0104 USD to aws.amazon.com"},
		{"[estimates]\naws-instances = '3'", micro, "ask 0.4992 USD to aws.amazon.com"},
		{"", micro + "000000000000000000", "deny INVALID_AMOUNT"},
		{silent, micro, "0.4992 USD to aws.amazon.com"},
		{silent, "while true; do " + micro + "; done",
			"ask unknown from 0.4992 USD estimate 10.00 USD to aws.amazon.com"},
		{silent, micro + " $MORE", "ask unknown from 0.4992 USD estimate 10.00 USD to aws.amazon.com"},
		{silent, micro + "x", "ask unknown from 0.2496 USD estimate 10.00 USD to aws.amazon.com"},
		{silent, "aws ec2 run-instances --instance-type z9.huge", "ask unknown estimate 10.00 USD to aws.amazon.com"},
		{silent, "gcloud compute instances create a --machine-type e2-medium", "0.804144 USD to cloud.google.com"},
		{silent, "gcloud compute instances create a --machine-type z9-huge", "ask unpriced to cloud.google.com"},
	} {
		if got := resolved(t, parse(t, "packs = ['aws', 'gcp']\n"+c.settings), bash(c.line)); got != c.want {
			t.Errorf("%q, %s:\n got %s\nwant %s", c.settings, c.line, got, c.want)
		}
	}
}

func TestThePromptShowsAMachinesSum(t *testing.T) {
	intents, err := parse(t,
		"packs = ['aws']").Resolve(bash("aws ec2 run-instances --instance-type p5.48xlarge --count 8"))
	if err != nil || len(intents) != 1 {
		t.Fatal(intents, err)
	}
	for _, part := range []string{
		"8 × p5.48xlarge at 55.04 USD an hour × 24 hours is 10567.68 USD", "us-east-1", "until the machine is stopped",
	} {
		if !strings.Contains(intents[0].Ask, part) {
			t.Errorf("%q lacks %q", intents[0].Ask, part)
		}
	}
}
