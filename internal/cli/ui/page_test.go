package ui

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestInABrowser(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	t.Run("local", func(t *testing.T) { localJobs(t, b.in(t)) })
	t.Run("large", func(t *testing.T) { largeJob(t, b.in(t)) })
	t.Run("lanes", func(t *testing.T) { lanes(t, b.in(t)) })
	t.Run("cluster", func(t *testing.T) { clusterJobs(t, b.in(t)) })
}

func localJobs(t *testing.T, b browser) {
	const hostile = `<img src=x onerror=document.body.remove()>`
	s := harness.New(t)
	s.Write("in", "a\n")
	s.Write("map.sh", fmt.Sprintf(`echo 'reporter:counter:g,%[1]s,9007199254740993' >&2
		test -e '%[2]s' && exec cat; printf '%[1]s\033[2J\n' >&2; exit 3`, hostile, s.Path("fixed")))
	run := []string{"run", "--mapper", "sh map.sh # " + hostile, "--max-attempts", "2", "-i", "in", "-o", hostile}
	s.Start(run...).Wait(1)
	ui, url := startUI(s)

	bare, _, _ := strings.Cut(url, "#")
	b.open(bare)
	b.await("needs its token")
	if strings.Contains(b.text(), "map.sh") {
		t.Error("a page with no token shows the job")
	}

	b.open(url)
	b.await("Jobs on this machine", "failed", hostile)
	b.click("map.sh")
	b.await("map task 0 failed 2 times", hostile+`\x1b[2J`, "sheaf replay", "2 failed")
	b.click("map/0")
	b.await("map/0, attempt", "Run it here with")
	b.checkLayout("failed")

	// The page is still open on the job.
	s.Write("fixed", "")
	s.Sheaf(run...)
	b.await("succeeded", "g."+hostile, "9,007,199,254,740,993")
	if images := b.eval(`document.querySelectorAll("main img").length`); images != "0" {
		t.Errorf("users' text made %s elements", images)
	}
	ui.CtrlC()
	ui.Wait(0)
	b.await("does not answer", "succeeded")
}

func largeJob(t *testing.T, b browser) {
	deployment := newSynthetic(100_000)
	deployment.finish(90_000)
	dashboard := New(Config{Jobs: client.New(deployment)})
	server := httptest.NewServer(dashboard)
	defer server.Close()
	b.open(dashboard.URL(server.Listener.Addr().String()) + "&job=" + syntheticID)
	b.await("90,009 attempts on 20 workers", "9 failed")
	deployment.finish(100_000)
	b.await("100,010 attempts on 20 workers", "10 failed", "4 slow")
	inked := b.eval(`(c => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.filter((v, i) => i % 4 == 3 && v).length
		> c.width * c.height / 3)(document.querySelector("canvas"))`)
	if inked != "true" {
		t.Error("the timeline is mostly blank")
	}
	b.checkLayout("large")

	// The first attempt of all lies at the top left, after the workers' names.
	first := result(b, chromedp.Evaluate[[2]float64](`(canvas => {
		canvas.scrollIntoView();
		const x = [...Array(200).keys()].find((x) => {
			canvas.onpointermove({offsetX: x, offsetY: 26});
			return document.getElementById("pointed").textContent.startsWith("map/0 failed");
		});
		const box = canvas.getBoundingClientRect();
		return [box.x + x + 3, box.y + 26];
	})(document.querySelector("canvas"))`))
	b.do(chromedp.MouseClickXY(first[0], first[1]))
	b.await("map/0, attempt", "exit status 1")
	b.open("about:blank")
}

func clusterJobs(t *testing.T, b browser) {
	c := harness.New(t).StartCluster(3)
	s := c.Client
	// Three, since a worker whose last task happened to be slow is given no backup.
	for _, name := range []string{"worker-1", "worker-2", "worker-3"} {
		c.StartWorkerOn(name, "--slots", "3")
	}
	c.AwaitWorkers(3)
	_, url := startUI(s)
	b.open(url)
	b.await(" leads · 3 workers", "None yet")

	// One task fails once. Another waits for the test, so it gets a backup even if it has had to start again. Reducers wait too.
	s.Write("in", strings.Repeat("123456789\n", 48))
	s.Write("map.sh", fmt.Sprintf(`cd '%s'; sleep 0.$((RANDOM %% 3 + 1))$((RANDOM %% 10))
		case $SHEAF_TASK in
		*13) mkdir failed && exit 1 ;;
		*21) until test -e backed-up; do sleep 0.1; done ;;
		esac 2>&-; echo reporter:counter:log,lines,1 >&2; cat`, s.Dir))
	s.Write("reduce.sh", fmt.Sprintf(`until test -e '%s'; do sleep 0.1; done; cat`, s.Path("go")))
	s.Sheaf("run", "--mapper", "bash map.sh", "--reducer", "sh reduce.sh", "--reducers", "6", "--split-size", "10B", "-i", "in", "-o", "out", "--detach")
	b.await("map 47 of 48", " of 9 slots busy")
	b.click("map.sh")
	b.await(" backup", "backup · ")
	s.Write("backed-up", "")
	b.await("48 of 48", "log.lines")
	testkit.Await(t, "the timeline ends with a running reducer", func() bool {
		return b.eval(`Array.from({length: 20}, (_, i) => {
			document.querySelector("canvas").onpointermove({offsetX: document.querySelector("canvas").clientWidth - 9, offsetY: 30 + 9 * i});
			return document.getElementById("pointed").textContent;
		}).some((text) => /^reduce.* running/.test(text))`) == "true"
	})

	leader := c.Leader()
	c.Kill(leader)
	s.Write("go", "")
	b.await("6 of 6", "succeeded")
	testkit.Await(t, "the page names the new leader", func() bool { return strings.Contains(b.text(), c.Leader()+" leads") })
	b.checkLayout("job")
	b.click("Sheaf")
	b.await("down", leader+": ", "succeeded")
	b.checkLayout("overview")
}

// A long attempt keeps its start, however many short ones have run beside it.
func lanes(t *testing.T, b browser) {
	server := httptest.NewServer(New(Config{}))
	defer server.Close()
	b.open(server.URL + "/attempts.js")
	got := b.evalAsync(fmt.Sprintf(`import("./attempts.js").then(({Attempts}) => {
		const attempts = new Attempts();
		const Rows = [[1, %[1]d, 0, 0, 1000, 2000, 0, 0], [2, %[1]d, 0, 0, 4000, 2000, 0, 0]];
		attempts.merge({Anew: true, Workers: ["w"], Blocks: [{Stage: 0, Index: 0, Rows}], Running: [[[0, %[2]d, 0, 0, 0, 9000, 0, 0]]]});
		return attempts.all.map((a) => a.start + "-" + a.end + " in " + a.lane).join(", ");
	})`, won, running))
	testkit.Equal(t, got, "0-9 in 0, 1-3 in 1, 4-6 in 1")
}
