package meter

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"github.com/vaduno/vaduno-hook/guard"
	"github.com/vaduno/vaduno-hook/internal/wire"
)

// identity is what a password says about its holder. The password carries it, signed, so that a resident meter which
// was started again still knows its sessions.
type identity struct {
	guard.Caller
	Session string `json:"session,omitzero"`
	Host    string `json:"host,omitzero"`
	// Job names the run whose budget applies.
	Job string `json:"job,omitzero"`
	// Owner may look at the meter and stop it. Its requests are only probes, and never leave the machine.
	Owner bool `json:"owner,omitzero"`
}

func sign(key []byte, claim string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(claim))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

// proxyURL gives the address of a meter with the password of an identity.
func proxyURL(address string, key []byte, who identity) *url.URL {
	encoded, _ := wire.EncodeRecord(who) // It holds only text.
	claim := base64.RawURLEncoding.EncodeToString(encoded)
	return &url.URL{Scheme: "http", Host: address, User: url.UserPassword("vaduno", claim+"."+sign(key, claim))}
}

func (m *Meter) identify(r *http.Request) (who identity, ok bool) {
	_, password, _ := (&http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}).BasicAuth()
	claim, signature, _ := strings.Cut(password, ".")
	encoded, err := base64.RawURLEncoding.DecodeString(claim)
	ok = err == nil && hmac.Equal([]byte(signature), []byte(sign(m.key, claim))) && wire.DecodeRecord(encoded, &who) == nil
	return who, ok
}

// proxyAuthorization gives the header by which a proxy's URL signs in. It is empty if the URL has no user.
func proxyAuthorization(proxy *url.URL) http.Header {
	if proxy.User == nil {
		return http.Header{}
	}
	password, _ := proxy.User.Password()
	return http.Header{"Proxy-Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password))}}
}
