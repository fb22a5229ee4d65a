package ui

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestTheJobPage(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	t.Run("fixed", func(t *testing.T) { fixedPipeline(t, b.in(t)) })
	t.Run("interrupted", func(t *testing.T) { interruptedJob(t, b.in(t)) })
	t.Run("cancelled", func(t *testing.T) { cancelledAfterInterruption(t, b.in(t)) })
	t.Run("slow file", func(t *testing.T) {
		heldUpJob(t, b.in(t), "--mapper", `"tasks":2,"done":1`, []string{"map/1", "in/slow.log"},
			[]string{"One task held the job up: map/1 took", "in/slow.log"})
	})
	t.Run("hot key", func(t *testing.T) {
		heldUpJob(t, b.in(t), "--reducer", `"tasks":4,"done":3`, []string{`key "hot"`},
			[]string{"One key held the job up: reduce/", `The key "hot" has about`})
	})
	t.Run("incremental", func(t *testing.T) { incrementalEach(t, b.in(t)) })
	t.Run("waiting", func(t *testing.T) { waitingJob(t, b.in(t)) })
}

// openJob starts a dashboard, and opens it at the latest job that writes to "out".
func (b browser) openJob(s *harness.Sandbox) {
	b.t.Helper()
	_, url := startUI(s)
	b.open(url + "&job=" + s.Status("status", "out").ID)
}

// graphRows returns the texts in each row of the graph of steps.
func (b browser) graphRows() []string {
	return result(b, chromedp.Evaluate[[]string](`[...document.querySelectorAll(".graph tr")].slice(1).map((row) =>
		[...row.querySelectorAll("span, .number")].map((cell) => cell.textContent).filter(Boolean).join(" | "))`))
}

// openGate lets tasks go on. A gate is outside the job's directory, where a new file would be shipped as a change.
func openGate(t *testing.T, gate string) {
	testkit.Check(t, os.WriteFile(filepath.Join(gate, "open"), nil, 0o666))
}

// jobHistory is what `sheaf status --json` says of a job's time.
type jobHistory struct {
	SubmittedAt   time.Time `json:"submitted_at"`
	EndedAt       time.Time `json:"ended_at"`
	Seconds       float64
	PausedSeconds float64 `json:"paused_seconds"`
	Pauses        []struct {
		State     string
		StartedAt time.Time `json:"started_at"`
		EndedAt   time.Time `json:"ended_at"`
		Changed   []string
	}
}

func historyOf(t *testing.T, s *harness.Sandbox) (h jobHistory) {
	testkit.Check(t, json.Unmarshal([]byte(s.Sheaf("status", "out", "--json").Stdout), &h))
	return h
}

// checkOnePause checks that a job's time leaves out its one pause, and that the timeline ends within that time.
func (b browser) checkOnePause(h jobHistory, state string) {
	b.t.Helper()
	if len(h.Pauses) != 1 || h.Pauses[0].State != state {
		b.t.Fatalf("the pauses are %+v, want one %s", h.Pauses, state)
	}
	pause := h.Pauses[0]
	took := pause.StartedAt.Sub(h.SubmittedAt) + h.EndedAt.Sub(pause.EndedAt)
	testkit.Equal(b.t, h.Seconds, took.Seconds())
	testkit.Equal(b.t, h.PausedSeconds, pause.EndedAt.Sub(pause.StartedAt).Seconds())

	var page jobPage
	testkit.Check(b.t, json.Unmarshal([]byte(b.jobJSON()), &page))
	testkit.Equal(b.t, page.Job.Took, milliseconds(int64(took)))
	for _, block := range page.Timeline.Blocks {
		for _, r := range block.Rows {
			if end := time.Duration(r[4]+r[5]) * time.Microsecond; end > took {
				b.t.Errorf("an attempt ends at %v on the timeline of a job that took %v", end, took)
			}
		}
	}
}

// jobJSON is all that the server tells the page of the job that is open.
func (b browser) jobJSON() string {
	return b.evalAsync(`import("./api.js")
		.then(({get}) => get("jobs/" + new URLSearchParams(location.hash.slice(1)).get("job")))
		.then(JSON.stringify)`)
}

func fixedPipeline(t *testing.T, b browser) {
	const hostile = `<svg onload=document.body.remove()>`
	s := harness.New(t)
	s.Write("orders.csv", "customer,amount\nann,1\nbob,2\nann,4\nbob,many\ncy,8\n")
	s.Write("customers.csv", "customer,region\nann,north\nbob,south\ncy,north\n")
	s.Write("report.sh", "exit 3")
	s.Write("sales.yaml", `
steps:
  - {name: orders, types: amount=int, join: customers.csv, on: customer}
  - {publish: totals, key: region, aggregate: total=sum(amount)}
  - {publish: shares, from: orders, join-step: totals, on: region}
  - {name: "`+hostile+`", from: totals, mapper: sh report.sh, reducers: 0}
`)
	run := func(token string) []string {
		return []string{"run", "-f", "sales.yaml", "-i", "orders.csv", "-o", "out", "--max-attempts", "1", "--max-bad-records", "1",
			"--env", "TOKEN=" + token}
	}
	s.Start(run("first-secret")...).Wait(1)
	failed := historyOf(t, s)
	b.openJob(s)
	b.await("Set aside 1 bad record", `"many"`, "They will be listed in", "not begun")
	b.checkLayout("unfixed")

	s.Write("report.sh", "cat")
	s.Sheaf(run("second-secret")...)
	b.await("succeeded", "with a change of", "report.sh", "not counting", "out/_rejected.")
	b.await("Kept\norders, totals and shares\nRan\n"+hostile+" and write\n", "that a change discarded")
	b.checkLayout("fixed")
	testkit.Equal(t, b.graphRows(), []string{
		"orders.csv | 1 file, 48 B",
		"customers.csv | 1 file, 45 B",
		"orders | from orders.csv and customers.csv | done | kept | 7 | 4",
		"totals | done | kept | 4 | 2",
		"shares | from orders and totals | done | kept | 6 | 4",
		"out/shares/ | 1 file, 87 B, csv",
		hostile + " | from totals | done | ran again | 2 | 2",
		"out/ | 2 files, 17 B",
		"write | from totals | done | 2 | 2",
		"out/totals/ | 1 file, 30 B, csv",
	})
	fixed := historyOf(t, s)
	b.checkOnePause(fixed, "failed")
	testkit.Equal(t, fixed.Pauses[0].StartedAt, failed.EndedAt)
	testkit.Equal(t, fixed.Pauses[0].Changed, []string{"--env TOKEN of step 4", "report.sh"})
	status := s.Sheaf("status", "out").Stdout
	mentions(t, status, "with a change of --env TOKEN of step 4 and report.sh\n", "; running map4 and map5\n", ", not counting ")
	if strings.Contains(b.jobJSON()+status, "-secret") {
		t.Error("the value of --env is shown")
	}
}

func interruptedJob(t *testing.T, b browser) {
	s := harness.New(t)
	gate := t.TempDir()
	s.Write("in", "a\nb\nc\n")
	s.Write("map.sh", fmt.Sprintf(`read -r x; cd '%s'; test $x = b && until test -e open; do sleep 0.05; done; echo $x`, gate))
	run := []string{"run", "--mapper", "sh map.sh", "--reducers", "0", "--split-size", "2B", "--no-backups", "--slots", "2", "-i", "in", "-o", "out"}
	first := s.Start(run...)
	first.Await("two tasks are done", func() bool { return strings.Contains(s.Sheaf("jobs", "--json").Stdout, `"done":2`) })
	first.Kill()
	first.ExitStatus()
	killedAt := time.Now()
	b.openJob(s)
	b.await("interrupted; run the same command")

	openGate(t, gate)
	s.Sheaf(run...)
	b.await("succeeded", "with no change", "2 of 3 map tasks", "kept 2 of 3 tasks")
	h := historyOf(t, s)
	b.checkOnePause(h, "interrupted")
	if stopped := h.Pauses[0].StartedAt; stopped.After(killedAt) {
		t.Errorf("the pause begins at %v, but the job was dead at %v: to look at a job must not count as running it", stopped, killedAt)
	}
	b.checkLayout("resumed")
}

func cancelledAfterInterruption(t *testing.T, b browser) {
	s := harness.New(t)
	job := startHeldJob(s, "held", "-o", "out")
	awaitMapper(s, job, "held")
	job.Kill()
	job.ExitStatus()
	interrupted := historyOf(t, s)
	s.Sheaf("cancel", "out")
	testkit.Equal(t, historyOf(t, s).Seconds, interrupted.Seconds)

	s.Write("held.go", "")
	s.Sheaf("retry", "out")
	b.openJob(s)
	b.await("succeeded")
	b.checkOnePause(historyOf(t, s), "interrupted")
}

// heldUpJob runs a job of two map tasks and four reducers, in which the one command waits for the test at the key "hot".
func heldUpJob(t *testing.T, b browser, command, othersDone string, whileRunning, afterwards []string) {
	s := harness.New(t)
	gate := t.TempDir()
	s.Write("in/quick.log", "cold\t1\n")
	s.Write("in/slow.log", strings.Repeat("hot\t1\n", 100_000))
	s.Write("wait.sh", fmt.Sprintf(`read -r line || exit 0; cd '%s'
		case $line in hot*) until test -e open; do sleep 0.05; done; esac; echo "$line"; cat`, gate))
	began := time.Now()
	job := s.Start("run", command, "sh wait.sh", "--reducers", "4", "--no-split", "--split-size", "1KiB", "--no-backups", "--slots", "2",
		"-i", "in", "-o", "out")
	job.Await("the other tasks are done", func() bool { return strings.Contains(s.Sheaf("jobs", "--json").Stdout, othersDone) })
	others := time.Since(began)
	b.openJob(s)
	b.await(append(whileRunning, "Running longest", "sorting")...)
	b.checkLayout("running" + command)
	// A straggler takes three times as long as the others, however slow the machine is.
	testkit.Await(t, "the task is a straggler", func() bool { return time.Since(began) > 4*others+3*time.Second })
	openGate(t, gate)
	job.Wait(0)
	b.await(append(afterwards, "succeeded", "sorting")...)
	b.checkLayout("slow" + command)
	mentions(t, s.Sheaf("status", "out").Stdout, append(afterwards, "Its time went to ")...)
}

func incrementalEach(t *testing.T, b browser) {
	s := harness.New(t)
	s.Write("photos/a", "1\n")
	s.Write("photos/b", "2\n")
	each := []string{"each", `cp "$1" "$2"`, "-i", "photos", "-o", "out", "--incremental"}
	s.Sheaf(each...)
	s.Write("photos/c", "3\n")
	s.Sheaf(each...)
	b.openJob(s)
	b.await("reused 2 of 3 tasks", "2 reused")
	b.checkLayout("incremental")
	testkit.Equal(t, b.graphRows(), []string{
		"photos | 3 files, 6 B",
		`cp "$1" "$2" | done | reused 2 of 3 tasks | 3 | 0`,
		"out/ | 3 files, 6 B",
	})
}

func waitingJob(t *testing.T, b browser) {
	const worker = "gpu-node-17.rack-4.datacentre-west.example.org"
	c := harness.New(t).StartCluster(1)
	s := c.Client
	c.StartWorkerOn("worker-1", "--name", worker)
	c.AwaitWorkers(1)
	s.Write("in", "a\n")
	s.Write("steps.yaml", "steps: [{name: parse, mapper: cat, reducers: 0}, {name: embed, mapper: cat, reducers: 0, needs: 'memory=1GiB,a100'}]")
	s.Sheaf("run", "-f", "steps.yaml", "-i", "in", "-o", "out", "--detach")
	b.openJob(s)
	b.await("Waiting", "no worker offers that", "Each task of map2 needs memory=1GiB, a100.", "1 attempt on 1 worker")
	b.checkLayout("waiting")
}
