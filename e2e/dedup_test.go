package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/peers"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// dedupExample returns a sandbox with examples/dedup and a crawl in this format. The job loses its dependencies header,
// so that it takes NumPy from the tests' Python and needs no network.
func dedupExample(t *testing.T, format string) *harness.Sandbox {
	s := harness.New(t)
	s.Bash(fmt.Sprintf(`cp %q/examples/dedup/*.py %[1]q/e2e/testdata/dedup/sequential.py .`, harness.Root(t)))
	_, job, _ := strings.Cut(s.Read("dedup.py"), "# ///\n")
	s.Write("dedup.py", job)
	peers.Python(t, s.Dir, s.Read("sequential.py"), "make", format, "crawl")
	return s
}

func dedupCommand(t *testing.T, output string, flags ...string) []string {
	return append([]string{"run", "dedup.py", "--python", peers.PythonPath(t), "-i", "crawl", "-o", output,
		"--split-size", "32KiB", "--reducers", "2"}, flags...)
}

// The test on a cluster makes the same comparison for JSON Lines.
func TestDedupExampleOnParquet(t *testing.T) {
	t.Parallel()
	s := dedupExample(t, "parquet")
	s.Sheaf(dedupCommand(t, "out")...)
	peers.Python(t, s.Dir, s.Read("sequential.py"), "check", "out")
}

// gatedProse is added to quality.py. Each call notes its attempt, and then waits until the gate is open.
const gatedProse = `
import os, pathlib, time
ungated = is_prose
def is_prose(doc):
    box = pathlib.Path(os.environ["BOX"])
    (box / "calls" / os.environ["SHEAF_ATTEMPT"]).touch()
    while not (box / "open").exists():
        time.sleep(0.02)
    return ungated(doc)
`

func TestDedupExampleSurvivesKillsAPoisonRowAndABug(t *testing.T) {
	t.Parallel()
	s := dedupExample(t, "jsonl")
	s.Write("crawl/1.jsonl", `{"url":"/poison","lang":"en","text":null}`+"\n"+s.Read("crawl/1.jsonl"))
	s.Sheaf(dedupCommand(t, "clean", "--max-bad-records", "1")...)
	peers.Python(t, s.Dir, s.Read("sequential.py"), "check", "clean")
	mentions(t, s.Bash("cat clean/_rejected/*").Stdout, "/poison", "AttributeError")

	job := s.Read("dedup.py")
	s.Write("dedup.py", strings.Replace(job, `"copy" if "copy_of" in doc`, `"copy" if doc["copy_of"]`, 1))
	s.Write("quality.py", s.Read("quality.py")+gatedProse)
	s.Bash("mkdir -p box/calls")
	c := s.InitCluster(3)
	c.AddEnv("PATH=" + filepath.Dir(peers.PythonPath(t)) + ":/usr/bin:/bin")
	c.StartCoordinators()
	victim := c.StartWorker("--slots", "1")
	c.StartWorker("--slots", "1")
	c.AwaitWorkers(2)
	run := dedupCommand(t, "out", "--max-bad-records", "1", "--no-backups", "--env", "BOX="+s.Path("box"))
	client := c.StartClient(run...)

	// There are two slots, so with two attempts at the gate, the victim is running one.
	client.Await("both workers are in the job's code", func() bool { return len(s.List("box/calls")) == 2 })
	leader := c.Leader()
	c.Kill(leader)
	victim.Kill()
	victim.Wait(harness.Killed)
	s.Write("box/open", "")
	mentions(t, client.Wait(1).Stderr, "KeyError", "add_reason")
	failed := c.Client.Status("status", "out")
	first := failed.Stages[0]
	testkit.Equal(t, first.Done, first.Tasks)
	if ran := len(s.List("box/calls")); ran <= first.Tasks {
		t.Errorf("%d attempts ran %d tasks, so none was cut short", ran, first.Tasks)
	}

	s.Write("dedup.py", job)
	s.Bash("rm box/calls/*")
	report := c.StartClient(run...).Wait(0).Stderr
	mentions(t, report, "Going on with job "+failed.ID, "changed  add_reason in dedup.py\n", "keeps    is_prose+add_digest")
	if calls := s.List("box/calls"); len(calls) > 0 {
		t.Errorf("the first stage ran again, as %q", calls)
	}
	s.Bash("diff -r clean out >&2")
}
