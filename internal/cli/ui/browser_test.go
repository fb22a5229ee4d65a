package ui

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A browser is one tab of Chromium, which can reach nothing but 127.0.0.1.
type browser struct {
	ctx context.Context
	t   *testing.T
}

func startBrowser(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs chromium")
	}
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(testkit.Patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(stop)
	ctx, _ = chromedp.NewContext(ctx)
	var mu sync.Mutex
	var thrown []string
	err = chromedp.Listen(ctx, func(event any) {
		if e, ok := event.(*runtime.EventExceptionThrown); ok {
			mu.Lock()
			defer mu.Unlock()
			thrown = append(thrown, e.ExceptionDetails.Exception.Description)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx)
		mu.Lock()
		defer mu.Unlock()
		if len(thrown) > 0 {
			t.Errorf("the page threw %q", thrown)
		}
	})
	b := browser{ctx, t}
	b.do(chromedp.EmulateViewport(1200, 700))
	return b
}

func startUI(s *harness.Sandbox) (p *harness.Process, url string) {
	p = s.Start("ui")
	p.Await("it prints its address", func() bool { return strings.HasSuffix(p.Stdout(), "\n") })
	return p, strings.TrimSpace(p.Stdout())
}

func (b browser) in(t *testing.T) browser { return browser{b.ctx, t} }

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

func (b browser) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

func result[T any](b browser, action chromedp.Action[T]) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

func (b browser) eval(script string) string {
	b.t.Helper()
	return result(b, chromedp.Evaluate[string]("String("+script+")"))
}

// evalAsync returns the text to which a promise resolves.
func (b browser) evalAsync(script string) string {
	b.t.Helper()
	return result(b, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
}

func (b browser) text() string { return b.eval("document.body.innerText") }

func (b browser) click(text string) {
	b.t.Helper()
	b.eval(`[...document.links].find((a) => a.textContent.includes("` + text + `")).click()`)
}

// await waits until the page shows all of the texts.
func (b browser) await(texts ...string) {
	b.t.Helper()
	var page string
	if !testkit.Eventually(func() bool {
		time.Sleep(100 * time.Millisecond)
		page = b.text()
		for _, text := range texts {
			if !strings.Contains(page, text) {
				return false
			}
		}
		return true
	}) {
		b.t.Fatalf("the page never showed all of %q:\n%s", texts, page)
	}
}

func (b browser) awaitTrue(what, script string) {
	b.t.Helper()
	testkit.Await(b.t, what, func() bool { return b.eval(script) == "true" })
}

func mentions(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

// checkLayout checks that the page fits a phone. If SHEAF_SCREENSHOTS names a directory, it leaves pictures there.
func (b browser) checkLayout(name string) {
	b.t.Helper()
	dir := os.Getenv("SHEAF_SCREENSHOTS")
	for _, view := range []struct {
		width  int64
		scheme string
	}{{360, "dark"}, {360, "light"}, {1200, "dark"}, {1200, "light"}} {
		b.do(chromedp.EmulateViewport(view.width, 700))
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.scheme}}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media); err != nil {
			b.t.Fatal(err)
		}
		// The page hears of its new size, and draws the timeline anew, only with its next frame.
		result(b, chromedp.Evaluate[float64]("new Promise(requestAnimationFrame)", chromedp.EvalAwaitPromise))
		if b.eval("document.documentElement.scrollWidth > innerWidth") == "true" {
			b.t.Errorf("%s is wider than %d pixels", name, view.width)
		}
		if dir != "" {
			picture := result(b, chromedp.FullScreenshot(100))
			if err := os.WriteFile(filepath.Join(dir, name+"-"+b.eval("innerWidth")+"-"+view.scheme+".png"), picture, 0o666); err != nil {
				b.t.Fatal(err)
			}
		}
	}
}
