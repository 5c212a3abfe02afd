//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestWhatStopsSpendingOrCheckingInChromium(t *testing.T) {
	capped := func(amount string) string {
		return "[policy]\ncurrency = \"USD\"\nlimits = [{ amount = " + amount + ", per = \"24h\" }]\n"
	}
	b, h, s := localDashboard(t, capped("100"))
	h.pay("a", "1", "")
	h.configure(capped("30"))
	b.sees("#limits", "30.00 USD per 24h")
	h.configure(capped("30") + "per_transactoin = 5\n")
	b.sees("#notices", "all spending is denied until line 5 is fixed")
	b.sees("#last-valid", "last valid caps")
	b.sees("#limits", "30.00 USD per 24h")
	b.looks("invalid")

	h.configure(capped("30") + "valid_until = 2020-01-01T00:00:00Z\n")
	b.sees("#notices", "All spending is denied", "expired")
	b.lacks("#last-valid")
	h.configure(capped("30"))
	b.lacks("#notices")

	scratch := t.TempDir()
	setUp := func(command string) {
		h.run("vaduno-hook", command, "--settings", filepath.Join(scratch, "settings.json"), "--managed-settings",
			filepath.Join(scratch, "managed.json"))
	}
	setUp("init")
	setUp("uninstall")
	b.sees("#notices", "tool calls are not checked", "vaduno-hook doctor")
	setUp("init")
	b.lacks("#notices")

	// A suspended server keeps its connections open, and the hook goes on without it.
	must(0, s.Process.Signal(syscall.SIGSTOP))
	b.click("#freeze")
	b.submit()
	b.sees("dialog .error", "nothing was frozen", "vaduno-hook freeze --home "+h.dir)
	b.sees("#live", "Stale")
	b.sees("#notices", "out of date", "Agents can still spend")
	b.looks("suspended")
	h.run("vaduno-hook", "freeze")
	must(0, s.Process.Signal(syscall.SIGCONT))
	b.sees("#live", "Live")
	b.sees("#notices", "All spending is frozen")
}

func TestASignInLastsInChromium(t *testing.T) {
	b := newBrowser(t)
	h, s := localServer(t, dashboardConfig)
	h.event("PreToolUse", "other", "49", "first.example")
	id := find(h.event("PreToolUse", "ask", "49", "second.example"), `apr_\d+`)

	// A notice's link outlasts the sign-in.
	b.visit(s.url + "/#approval=" + id)
	b.sees("#sign-in", "the payment that waits")
	b.looks("sign-in")
	b.set("#token", "guess")
	b.click("#sign-in button")
	b.sees("#sign-in-error", "wrong, used up or revoked")
	link := s.url + "/#token=" + s.token
	b.signIn(link)
	b.sees("dialog", "second.example", id)
	b.sees(".approval.linked", id)
	b.looks("linked")
	b.click(`dialog [value$="/approve"]`)
	b.counts(".approval", 1)
	wantText(t, h.event("PreToolUse", "again", "49", "second.example")+h.run("vaduno-hook", "entries"),
		"second.example")
	b.do(chromedp.Reload())
	b.sees("dialog", "no longer waits", "approved")
	b.visit(s.url + "/#approval=apr_999")
	b.sees("dialog", "There is no approval apr_999")
	b.click("#close")

	// Another tab is signed in too, even if it opens the link that is used up.
	other := b.newTab()
	other.visit(link)
	other.sees("#approvals", "first.example")

	must(0, s.Process.Kill())
	_ = s.Wait() // Its port is free only once it has ended.
	b.sees("#notices", "The server does not answer")
	s = h.serve("--listen", strings.TrimPrefix(s.url, "http://"))
	b.sees("#live", "Live")
	b.lacks("#notices")

	other.click("#sign-out")
	other.submit()
	for _, tab := range []browser{other, b} {
		tab.forgot("first.example", "workspace research")
	}
	if kept := must(os.ReadDir(filepath.Join(h.dir, "browsers"))); len(kept) != 0 {
		t.Fatalf("the server still has the session: %v", kept)
	}
	b.visit(s.url + "/#token=" + s.token)
	b.sees("#approvals", "first.example")
	other.sees("#approvals", "first.example")
}

// forgot checks that a tab is signed out, and has none of some texts even in its hidden parts.
func (b browser) forgot(texts ...string) {
	b.t.Helper()
	b.sees("#sign-in", "Sign in")
	b.until(`localStorage.length + sessionStorage.length == 0`)
	for _, text := range texts {
		if all := b.text("document.documentElement.outerHTML"); strings.Contains(all, text) {
			b.t.Fatalf("%q is still in %s", text, all)
		}
	}
}
