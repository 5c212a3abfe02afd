//go:build unix

package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/vaduno/vaduno-hook/internal/budget"
	"github.com/vaduno/vaduno-hook/internal/config"
	"github.com/vaduno/vaduno-hook/internal/policy"
	"github.com/vaduno/vaduno-hook/internal/testkit"
)

var screenshots = flag.String("screenshots", "", "a folder to save the dashboard's screenshots in")

const dashboardConfig = `approvals = "queue"
policy = { currency = "USD", per_transaction = 100, ask_above = 40, limits = [{ amount = 300, per = "24h" }, { amount = 2000, per = "30d" }] }
workspaces.research.limits = [{ amount = 190, per = "24h" }]
agents = { scout = { workspace = "research" }, analyst = { workspace = "research" }, deploy.limits = [{ calls = 20, per = "24h" }] }
`

// browser is one tab of a Chromium that can reach nothing but loopback. It starts as wide as the narrowest phone.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		testkit.Skip(t, "needs chromium on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("hide-scrollbars",
			true))
	ctx, stop := context.WithTimeout(context.Background(), 8*time.Minute)
	ctx, closeAllocator := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(func() { closeAllocator(); stop() })
	return browser{t, ctx}.newTab()
}

func (b browser) newTab() browser {
	ctx, closeTab := chromedp.NewContext(b.ctx)
	b.t.Cleanup(closeTab)
	b.ctx = ctx
	b.do(chromedp.EmulateViewport(320, 640))
	must(chromedp.Call(ctx, emulation.SetFocusEmulationEnabled,
		emulation.SetFocusEmulationEnabledParams{Enabled: true}))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// visit goes to an address as a link would, which loads nothing if only the part after # is new.
func (b browser) visit(address string) {
	b.t.Helper()
	must(chromedp.Call(b.ctx, page.Navigate, page.NavigateParams{URL: address}))
}

// text gives the value of an expression, or "" while the page is loading. In it, $ is querySelector.
func (b browser) text(expression string) string {
	text, _ := chromedp.Run(b.ctx,
		chromedp.Evaluate[string]("($ => String("+expression+"))(s => document.querySelector(s))"))
	return text
}

// until waits for an expression to hold. The page's own policy forbids the eval that chromedp.Poll needs.
func (b browser) until(expression string) {
	b.t.Helper()
	for range 600 {
		if b.text("Boolean("+expression+")") == "true" {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	b.t.Fatalf("never held: %s\n%s", expression, b.text("document.body.innerText"))
}

func (b browser) sees(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf("$(%[1]q).checkVisibility() && $(%[1]q).innerText.includes(%q)", selector, text))
	}
}

func (b browser) lacks(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf("!$(%q)?.checkVisibility()", selector))
}

func (b browser) counts(selector string, n int) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelectorAll(%q).length == %d", selector, n))
}

// click presses an element as soon as nothing covers it. It does so in one step, so that a redraw cannot move the
// element away.
func (b browser) click(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "nearest"});
		const {x, y, width, height} = e.getBoundingClientRect();
		return e.contains(document.elementFromPoint(x + width/2, y + height/2)) && (e.focus(), e.click(), true);
	})($(%q))`, selector))
}

// set gives a field a value, as typing or choosing would.
func (b browser) set(selector, value string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(e => e.checkVisibility() && (e.value = %[2]q, e.value == %[2]q) &&
		["input", "change"].map(kind => e.dispatchEvent(new Event(kind, {bubbles: true}))))($(%[1]q))`, selector,
		value))
}

// submit fills in the open form, from names and values in turn, and confirms it.
func (b browser) submit(fields ...string) {
	b.t.Helper()
	for field := range slices.Chunk(fields, 2) {
		b.set(fmt.Sprintf("dialog [name=%s]", field[0]), field[1])
	}
	b.click("#confirm")
}

// act presses a button and submits its form, which must succeed with no more to say.
func (b browser) act(selector string, fields ...string) {
	b.t.Helper()
	b.click(selector)
	b.submit(fields...)
	b.lacks("dialog")
}

func (b browser) open(name string) {
	b.t.Helper()
	b.click("#" + name + "-tab")
	b.until(fmt.Sprintf(`$("#%s-page").checkVisibility()`, name))
}

func (b browser) signIn(token string) {
	b.t.Helper()
	b.set("#token", token)
	b.click("#sign-in button")
	b.sees("#live", "Live")
}

// flaws lists the controls that are too small for a finger or have no name, and whatever is cut off or lies over its
// neighbour.
const flaws = `[...document.querySelectorAll("body *")].filter(e => {
	if (!e.checkVisibility() || e.closest("svg, .meter, .plot, select")) return false;
	const box = e.getBoundingClientRect(), next = e.nextElementSibling?.getBoundingClientRect();
	if (e.matches("a, button, input, select")) {
		if (innerWidth == 320 && Math.min(box.width, box.height) < 44) return true;
		if (!(e.ariaLabel || e.labels?.length || e.matches("a, button") && e.innerText)) return true;
	}
	if (e.matches(".event > *, .card") && next?.width && Math.min(box.right - next.left, next.right - box.left, box.bottom - next.top) > 1) return true;
	return box.right > innerWidth + 1 || !e.matches("input, #holds") && e.scrollWidth > e.clientWidth + 4;
}).map(e => e.outerHTML.slice(0, 150)).join("\n")`

// looks checks the page on a desktop and on the narrowest phone, in dark and light.
func (b browser) looks(name string) {
	b.t.Helper()
	for _, width := range []int64{1240, 320} {
		for _, scheme := range []string{"dark", "light"} {
			b.do(chromedp.EmulateViewport(width, 640))
			must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			}))
			b.until(
				fmt.Sprintf(
					`innerWidth == %d && (parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128) == %t`,
					width,
					scheme == "dark",
				))
			if found := b.text(flaws); found != "" {
				b.t.Errorf("%s at %d px:\n%s", name, width, found)
			}
			if *screenshots != "" {
				b.photograph(width, fmt.Sprintf("%s-%d-%s.png", name, width, scheme))
			}
		}
	}
}

// photograph saves the whole page, or one screen of it while a dialog is open.
func (b browser) photograph(width int64, file string) {
	height := must(strconv.ParseInt(
		b.text(
			`($("#toast").textContent = "", $("dialog").open ? innerHeight : document.documentElement.scrollHeight)`),
		10, 64))
	b.do(chromedp.EmulateViewport(width, height))
	must(0, os.WriteFile(filepath.Join(*screenshots, file), must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot())),
		0o600))
	b.do(chromedp.EmulateViewport(width, 640))
}

// localDashboard signs a browser in to the server of a new home.
func localDashboard(t *testing.T, config string) (browser, home, *running) {
	b := newBrowser(t)
	h, s := localServer(t, config)
	b.visit(s.url + "/#token=" + s.token)
	b.sees("#live", "Live")
	s.readLink()
	return b, h, s
}

// spendADay makes made-up payments over the last day, through a guard whose clock is set back.
func spendADay(h home) {
	var now time.Time
	g := budget.Open(h.dir, budget.Options{
		Policies: must(config.Load(h.dir)).Policies, Now: func() time.Time { return now },
	})
	merchants := []string{"api.models.example", "gpu.example", "search.example", "domains.example", "sms.example"}
	for i := range 26 {
		now = time.Now().Add(-time.Duration(26-i)*50*time.Minute + time.Duration(i*i%5)*9*time.Minute)
		req := budget.Request{
			Call: budget.Call{
				ID: fmt.Sprint("day", i), Tool: "pay",
				Caller: budget.Caller{Agent: []string{"scout", "analyst", "scout", "deploy"}[i%4]},
			},
			Intents: []policy.Intent{
				{Rule: "pay", Amount: policy.Amount(60+i*i*37%1300) * policy.Unit / 100, Merchant: merchants[i*7%11%5]},
			},
		}
		must(0, g.Execute(h.t.Context(), req, func(context.Context) error { return nil }))
	}
}
