package ui

import (
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestOverviewInABrowser(t *testing.T) {
	b := startBrowser(t)
	t.Run("refresh", func(t *testing.T) { refreshKeepsWhatIsInUse(t, b.in(t)) })
}

// startHeldJob starts a local job whose mapper runs until the file NAME.go exists.
func startHeldJob(s *harness.Sandbox, name string) *harness.Process {
	s.Write(name+".in", "a\n")
	s.Write(name+".sh", fmt.Sprintf(`until test -e '%s'; do sleep 0.1; done; cat`, s.Path(name+".go")))
	return s.Start("run", "--mapper", "sh "+name+".sh", "-i", name+".in", "-o", name+".out")
}

func (b browser) awaitTrue(what, script string) {
	b.t.Helper()
	testkit.Await(b.t, what, func() bool { return b.eval(script) == "true" })
}

func refreshKeepsWhatIsInUse(t *testing.T, b browser) {
	s := harness.New(t)
	_, url := startUI(s)
	b.open(url)
	first := startHeldJob(s, "first")
	b.await("first.sh")
	second := startHeldJob(s, "second")
	b.await("second.sh")

	// The two rows change places when the newer job ends. One has the focus, and a word of it is selected.
	b.eval(`window.held = [...document.links].find((a) => a.textContent.includes("first.sh"))`)
	b.eval(`held.focus()`)
	b.eval(`getSelection().setBaseAndExtent(held.firstChild, 3, held.firstChild, 8)`)
	s.Write("second.go", "")
	second.Wait(0)
	b.awaitTrue("the running job is listed first", `document.querySelector("main a").textContent.includes("first.sh")`)
	if got := b.eval(`[document.activeElement === held, getSelection()]`); got != "true,first" {
		t.Errorf("the focus and the selection are %q, want true,first", got)
	}

	b.eval(`getSelection().removeAllRanges()`)
	at := result(b, chromedp.Evaluate[[2]float64](`(r => [r.x + 5, r.y + 5])(held.getBoundingClientRect())`))
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, at[0], at[1], chromedp.ButtonLeft, chromedp.ClickCount(1)))
	pressedAt := b.text()
	testkit.Await(t, "the page changes", func() bool { return b.text() != pressedAt })
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, at[0], at[1], chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.awaitTrue("the click opens the job", `location.hash === held.hash`)
	s.Write("first.go", "")
	first.Wait(0)
}
