package ui

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestOverviewInABrowser(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	t.Run("refresh", func(t *testing.T) { refreshKeepsWhatIsInUse(t, b.in(t)) })
	t.Run("suspended", func(t *testing.T) { suspendedJob(t, b.in(t)) })
	t.Run("faults", func(t *testing.T) { clusterFaults(t, b.in(t)) })
}

// startHeldJob starts a job whose mapper makes the file NAME.began, and runs until the file NAME.go exists.
func startHeldJob(s *harness.Sandbox, name string, flags ...string) *harness.Process {
	s.Write(name+".in", "a\n")
	s.Write(name+".sh", fmt.Sprintf(`touch '%[1]s.began'; until test -e '%[1]s.go'; do sleep 0.1; done; cat`, s.Path(name)))
	return s.Start(append([]string{"run", "--mapper", "sh " + name + ".sh", "-i", name + ".in", "-o", name + ".out"}, flags...)...)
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
	b.eval(`getSelection().setBaseAndExtent(held.firstChild, 0, held.firstChild, 5)`)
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

func awaitMapper(s *harness.Sandbox, job *harness.Process, name string) {
	job.Await("its mapper runs", func() bool {
		_, err := os.Stat(s.Path(name + ".began"))
		return err == nil
	})
}

func suspendedJob(t *testing.T, b browser) {
	s := harness.New(t)
	_, url := startUI(s)
	b.open(url)
	job := startHeldJob(s, "suspended")
	awaitMapper(s, job, "suspended")
	job.Signal(syscall.SIGSTOP)

	s.Write("other.go", "")
	startHeldJob(s, "other").Wait(0)
	b.await("not answering", "Ctrl-Z", "other.sh", "succeeded")
	b.checkLayout("suspended")
	mentions(t, s.Sheaf("jobs").Stdout, "  not answering  ", "Ctrl-Z")
	mentions(t, s.Sheaf("jobs", "--json").Stdout, `"not_answering":true`)
	mentions(t, s.Sheaf("status", "suspended.out").Stdout, "  not answering\n", "Ctrl-Z", "STAGE")
	mentions(t, s.Start("logs", "suspended.out").Wait(2).Stderr, "is not answering", "Ctrl-Z")
	b.click("suspended.sh")
	b.await("suspended.sh", "not answering", "Ctrl-Z", "Stages", "0 of 1")
	b.checkLayout("suspended-job")

	job.Signal(syscall.SIGCONT)
	b.awaitTrue("the job answers again", `document.querySelector("h1 .state").textContent === "running"`)
	b.await("Steps", "1 attempt on 1 worker")
	s.Write("suspended.go", "")
	job.Wait(0)
}

func (b browser) checkNothingIsCutOff() {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(360, 700))
	b.awaitTrue("a phone shows each table whole",
		`[...document.querySelectorAll("section, td")].every((part) => part.scrollWidth <= part.clientWidth)`)
	b.do(chromedp.EmulateViewport(1200, 700))
}

func clusterFaults(t *testing.T, b browser) {
	const name = "ip-10-12-200-31.eu-central-1.compute.internal"
	c := harness.New(t).StartCluster(3)
	s := c.Client
	doomed := c.StartWorker("--name", name, "--offers", "memory=8GiB,gpu=2,ssd")
	c.AwaitWorkers(1)
	_, url := startUI(s)
	b.open(url)
	b.await(name, "memory=8GiB", "gpu=2, ssd")

	const script = "count-the-visitors-of-each-page-by-country"
	job := startHeldJob(s, script, "--priority", "high", "--needs", "gpu=1")
	awaitMapper(s, job, script)
	plain := c.StartWorker("--name", "plain")
	c.AwaitWorkers(2)
	doomed.Kill()
	b.await("1 dead", "since ", " · 1 worker", "high priority", "map needs gpu=1, and no worker offers that")
	b.checkLayout("dead-worker")
	b.checkNothingIsCutOff()
	mentions(t, s.Sheaf("cluster", "status").Stdout, "1 worker, ", "DEAD WORKER", name)
	mentions(t, s.Sheaf("logs", script+".out").Stdout, ": lost after ", "the worker "+name+" stopped answering", "lost at")

	s.Remove(script + ".began")
	c.StartWorker("--name", name, "--offers", "gpu=2")
	awaitMapper(s, job, script)
	b.awaitTrue("the worker is back", `/2 workers/.test(document.body.innerText) && !/dead/.test(document.body.innerText)`)
	plain.Signal(syscall.SIGTERM)
	plain.Wait(0)
	c.AwaitWorkers(1)
	mentions(t, s.Sheaf("cluster", "status", "--json").Stdout, `"dead_workers":[]`)
	s.Sheaf("cancel", script+".out")
	mentions(t, s.Sheaf("logs", script+".out").Stdout, ": cancelled after ", "the job was cancelled")
	b.click(script)
	b.await("2 attempts", "1 lost")
	b.checkLayout("cancelled")

	b.click("Sheaf")
	c.Kill("c1", "c2")
	b.awaitTrue("two coordinators are down, and one is up",
		`[...document.querySelectorAll("section:first-child .state")].map((state) => state.textContent).join("; ") === "down; down; up, no quorum"`)
	b.checkLayout("no-quorum")
	b.checkNothingIsCutOff()
	mentions(t, s.Start("cluster", "status").Wait(1).Stdout, "up, no quorum")
}
