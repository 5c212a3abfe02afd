package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/vaduno/vaduno-hook/internal/command"
	"github.com/vaduno/vaduno-hook/internal/fault"
	"github.com/vaduno/vaduno-hook/internal/team"
)

func joinFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("server", "join the team whose server is at `URL`"),
		&cli.StringFlag{Name: "token", EnvVars: []string{"VADUNO_TOKEN"}, Usage: "the member `TOKEN` to join with"},
		textFlag("ca-cert", "a PEM `FILE` of certificates to trust for that server, in place of the system's"),
	}
}

// join makes the home a member of a team, once its server has accepted the token.
func join(c *cli.Context, home string) (err error) {
	m := team.Membership{URL: strings.TrimRight(c.String("server"), "/"), Token: strings.TrimSpace(c.String("token"))}
	switch {
	case m.Token == "":
		return command.UsageError(c, "--server needs a member token, in $VADUNO_TOKEN or --token")
	case c.IsSet("agent") || c.IsSet("workspace"):
		return command.UsageError(c, "in a team the token decides the agent and the workspace")
	}
	if err := team.CheckURL(m.URL); err != nil {
		return err
	}
	if c.IsSet("ca-cert") {
		pem, err := os.ReadFile(c.String("ca-cert"))
		if err != nil {
			return err
		}
		m.CA = string(pem)
	}
	if m.Helper, err = findHelper(); err != nil {
		return fault.Hint(errors.New("a team needs vaduno-server beside this program or on PATH"), "install it with 'go install ./cmd/...'")
	}
	var who struct {
		Name string `json:"name"`
		Role string `json:"role"`
	}
	ctx, cancel := context.WithTimeout(c.Context, actTimeout)
	defer cancel()
	if err := m.Call(ctx, "/v1/whoami", nil, &who); err != nil {
		return fault.Hint(err, "check the address and the token with your admin")
	}
	if who.Role != "member" {
		return fault.Hint(fmt.Errorf("that token has the role %s, which an agent must never hold", who.Role), "join with a member's token")
	}
	if err := m.Save(home); err != nil {
		return err
	}
	say("Joined the team at %s as %s.", m.URL, who.Name)
	return nil
}

func findHelper() (string, error) {
	const name = "vaduno-server"
	self, _ := os.Executable()
	path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name))
	if err != nil {
		if path, err = exec.LookPath(name); err != nil {
			return "", err
		}
	}
	return filepath.Abs(path)
}
