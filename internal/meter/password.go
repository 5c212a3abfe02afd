package meter

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"strings"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/meter/proxy"
	"github.com/vaduno/vaduno-hook/internal/meter/reserve"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// identity is what a password says about its holder. The password carries it, signed, so that a session's meter which
// was started again still knows its sessions, and the budgets of their runs.
type identity struct {
	budget.Caller
	Session string      `json:"session,omitzero"`
	Host    string      `json:"host,omitzero"`
	Run     *budget.Run `json:"run,omitzero"`
	// Owner may look at the meter and stop it. Its requests are only probes, and never leave the machine.
	Owner bool `json:"owner,omitzero"`
}

func (who identity) payer(merchant string) reserve.Payer {
	return reserve.Payer{Caller: who.Caller, Session: who.Session, Host: who.Host, Run: who.Run, Merchant: merchant}
}

func sign(key []byte, claim string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(claim))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

// proxyURL gives the address of a meter with the password of an identity.
func proxyURL(address string, key []byte, who identity) *url.URL {
	encoded, _ := wire.EncodeRecord(who) // It holds only text and amounts.
	claim := base64.RawURLEncoding.EncodeToString(encoded)
	return &url.URL{Scheme: "http", Host: address, User: url.UserPassword("vaduno", claim+"."+sign(key, claim))}
}

// passwordIn gives the password in a meter's URL.
func passwordIn(proxy string) string {
	u, err := url.Parse(proxy)
	if err != nil {
		return ""
	}
	password, _ := u.User.Password()
	return password
}

// claimed gives what a password says, whoever signed it.
func claimed(password string) (who identity, err error) {
	claim, _, _ := strings.Cut(password, ".")
	encoded, err := base64.RawURLEncoding.DecodeString(claim)
	if err != nil {
		return who, err
	}
	err = wire.DecodeRecord(encoded, &who)
	return who, err
}

// admit gives the client that a password stands for, or nil if the meter did not sign it.
func (m *Meter) admit(password string) proxy.Client {
	ballast()
	claim, signature, _ := strings.Cut(password, ".")
	who, err := claimed(password)
	switch {
	case err != nil, !hmac.Equal([]byte(signature), []byte(sign(m.key, claim))):
		return nil
	case who.Owner:
		return owner{m}
	}
	return &spender{m, who}
}
