package ui

import (
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestThePanelOfARunningTaskIsKeptFresh(t *testing.T) {
	b := startBrowser(t)
	s := harness.New(t)
	s.Write("slow.txt", "a\n")
	// A line takes 10 bytes, so the second lot pushes the first 90 out of the tail.
	s.Write("map.sh", fmt.Sprintf(`cd '%s'; cat; exec >&2
		after() { until [ -e "$1" ]; do sleep 0.05; done; }
		seq -f 'line %%04g' 400; echo 'reporter:status:<b>warming up</b>'; after more
		seq -f 'line %%04g' 401 499; echo reporter:status:nearly there; after end`, s.Dir))
	id := strings.TrimSpace(s.Sheaf("run", "--mapper", "sh map.sh", "-i", "slow.txt", "-o", "out", "--detach").Stdout)
	defer func() { s.Start("cancel", id).ExitStatus() }() // A detached job would outlive a test that fails.
	_, url := startUI(s)
	b.open(url + "&job=" + id + "&task=0/0")
	b.await("map/0, attempt", "running for", "input    "+s.Path("slow.txt"), "status   <b>warming up</b>", "line 0001", "line 0400")
	b.checkLayout("running-task")

	const line = `[...document.querySelectorAll("pre.log div")].find((line) => line.textContent.includes("line 0200"))`
	const fromTop = `Math.round(` + line + `.getBoundingClientRect().top - document.querySelector("pre.log").getBoundingClientRect().top)`
	b.eval(line + `.scrollIntoView({block: "center"})`)
	b.eval(`getSelection().selectAllChildren(` + line + `)`)
	before := b.eval(fromTop)
	s.Write("more", "")
	b.await("nearly there", "line 0499")
	if strings.Contains(b.text(), "line 0001") {
		t.Error("the tail has not moved")
	}
	if selected := strings.TrimSpace(b.eval("getSelection()")); selected != "line 0200" {
		t.Errorf("the selection is %q", selected)
	}
	if after := b.eval(fromTop); after != before {
		t.Errorf("the line that was being read has moved from %s to %s pixels", before, after)
	}

	s.Write("end", "")
	b.await(": succeeded after", "line 0499")
}

func TestTheReplayCommandWorksAnywhereAndGoesWithTheJobsFiles(t *testing.T) {
	b := startBrowser(t)
	s := harness.New(t)
	c := s.StartCluster(1)
	c.JoinWorkers(1)
	s.Env = append(s.Env, "SHEAF_CLUSTER="+testkit.Must(filepath.Rel(s.Dir, c.ClientFile)))
	s.Write("in", "a\n")
	s.Start("run", "--mapper", "echo no good >&2; exit 3", "--max-attempts", "1", "-i", "in", "-o", "out").Wait(1)
	_, url := startUI(s)
	b.open(url + "&job=" + s.Status("status", "out").ID + "&task=0/0")
	b.await("See it again with", "Run it here with")
	for _, command := range regexp.MustCompile("sheaf replay [^`]+").FindAllString(b.text(), -1) {
		replay := harness.New(t).StartProgram("bash", "-c", "mkdir -p far/away; cd far/away; "+command).Wait(1)
		if !strings.HasPrefix(replay.Stderr, "no good\n") {
			t.Errorf("%s printed %q", command, replay.Stderr)
		}
	}

	s.Sheaf("run", "--mapper", "cat", "--fresh", "-i", "in", "-o", "out")
	b.await("another job has replaced it")
	testkit.Await(t, "no replay is offered", func() bool { return !strings.Contains(b.text(), "sheaf replay") })
}

func TestThePanelDoesNotKeepOpeningAStoppedJob(t *testing.T) {
	deployment := newSynthetic(10)
	deployment.finish(5)
	deployment.stopped.Store(true)
	d := New(Config{Jobs: client.New(deployment)})
	get := func(unless string) taskView {
		r := httptest.NewRequest("GET", "/?unless="+unless, nil)
		r.SetPathValue("job", syntheticID)
		r.SetPathValue("stage", "0")
		r.SetPathValue("task", "7")
		return testkit.Must(d.task(t.Context(), r)).(taskView)
	}
	first := get("")
	if again := get(first.Version); !again.Unchanged || deployment.opens.Load() != 1 {
		t.Errorf("got %+v, after %d opens", again, deployment.opens.Load())
	}
	deployment.finish(8)
	if later := get(first.Version); !strings.Contains(first.Text, "No attempt") || !strings.Contains(later.Text, "succeeded") {
		t.Errorf("got %+v, and then %+v", first, later)
	}
}
