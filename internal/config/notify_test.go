package config

import (
	"strings"
	"testing"
)

func TestAMistakeInNotifyIsNamedWithoutItsSecret(t *testing.T) {
	for line, want := range map[string]string{
		`urls = ["https://hooks.example/s3cr3t"]`:                  "generic+https://",
		`urls = ["nfty://ntfy.sh/s3cr3t"]`:                         "one of these services",
		`urls = ["generic+htps://hooks.example/s3cr3t"]`:           "one of these services",
		`urls = ["generic+https:///s3cr3t"]`:                       "needs a host",
		`urls = ["ntfy://s3cr3t"]`:                                 "a server and a topic",
		`urls = ["ntfy://ntfy.sh/my s3cr3t"]`:                      "without spaces",
		`urls = ["smtp://me:s3cr3t@mail.example/?to=a@b.example"]`: "a sender and a recipient",
		`urls = ["slack://hook:s3cr3t@webhook"]`:                   "three parts",
		`urls = ["hooks.example/s3cr3t"]`:                          "a URL here looks like",
		`urls = ["smtp://me:s3cr3t%@mail.example"]`:                "percent-encoded",
		`urls = [ntfy://ntfy.sh/s3cr3t]`:                           "vaduno.toml:3",
		`url = "ntfy://ntfy.sh/s3cr3t"`:                            `"urls"`,
		`command = "curl -d @- example.com/s3cr3t"`:                "must be a list",
		`command = ["", "s3cr3t"]`:                                 "must be a list",
		`on = ["approvals"]`:                                       `"approval"`,
		`dashboard = "https://d.example/#token=s3cr3t"`:            "leave out any token",
		`dashboard = "https://me:s3cr3t@d.example"`:                "leave out any token",
	} {
		_, err := Parse(FileName, []byte("version = 1\n[notify]\n"+line))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestEveryKindIsSentUnlessSomeAreListed(t *testing.T) {
	for on, want := range map[string]bool{
		"": true, `on = ["denial"]`: true, `on = ["frozen"]`: false, "on = []": false,
	} {
		c, err := Parse(FileName, []byte("version = 1\n[notify]\ncommand = ['true']\n"+on))
		if err != nil || c.Notify().Wants(OnDenial) != want {
			t.Errorf("%q: %+v, %v", on, c.Notify(), err)
		}
	}
}
