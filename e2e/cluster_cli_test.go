package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func mentions(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Fatalf("no %q in:\n%s", want, text)
		}
	}
}

func awaitMention(p *harness.Process, want string) {
	p.Await("it says "+want, func() bool { return strings.Contains(p.Stderr(), want) })
}

// clusterStatus runs a form of `sheaf cluster status` until a leader answers or refuses it. The command gives up on a
// coordinator that is silent for a few seconds.
func clusterStatus(t *testing.T, s *harness.Sandbox, exit int, argv ...string) harness.Result {
	t.Helper()
	var p *harness.Process
	testkit.Eventually(func() bool {
		p = s.StartProgram("env", argv...)
		return p.ExitStatus() != 1
	})
	return p.Wait(exit)
}

func TestClusterJobCommands(t *testing.T) {
	t.Parallel()
	here := harness.New(t)
	c := here.StartCluster(1)
	s := c.Client
	s.Write("in", "b a b\n")
	refused := func(s *harness.Sandbox, want string, args ...string) {
		t.Helper()
		mentions(t, s.Start(args...).Wait(2).Stderr, want)
	}
	mentions(t, clusterStatus(t, s, 0, "sheaf", "cluster", "status", "--json").Stdout, `"leader":"c1"`, `"workers":[]`)

	t.Log("Identical commands make one job, which says that it has no workers and outlives a Ctrl-C.")
	count := []string{"run", "wordcount", "-i", "in", "-o", "counts"}
	first, quiet := c.StartClient(count...), c.StartClient(append(count, "--quiet")...)
	awaitMention(first, "Waiting: there are no workers")
	awaitMention(quiet, "Waiting: there are no workers")
	first.CtrlC()
	mentions(t, first.Wait(130).Stderr, "still running on the cluster", "`sheaf wait counts`")
	detached := s.Sheaf(append(count, "--detach")...)
	mentions(t, detached.Stderr, "there are no workers")
	id := strings.TrimSpace(detached.Stdout)
	var jobs []harness.Status
	if err := json.Unmarshal([]byte(s.Sheaf("jobs", "--json").Stdout), &jobs); err != nil || len(jobs) != 1 || jobs[0].ID != id {
		t.Fatalf("the jobs are %v, %v; want %s alone", jobs, err, id)
	}

	t.Log("Nothing takes its output: not another job, another cluster or this machine.")
	refused(s, "a different job that is running", "run", "sort", "-i", "in", "-o", "counts")
	refused(here, "--cluster", count...)
	refused(here.InitCluster(1).Client, "its state is on cluster", count...)
	here.Start("run", "-i", "in", "-o", "local", "--mapper", "false", "--max-attempts", "1").Wait(1)
	refused(s, "started without a cluster", "run", "sort", "-i", "in", "-o", "local")

	t.Log("A follower outlasts an outage, and says why it waits. Other commands give up, and stage nothing.")
	c.Kill("c1")
	refused(s, c.Address("c1")+" refused the connection", "run", "sort", "-i", "in", "-o", "never")
	awaitMention(quiet, "Waiting: no leader answers: "+c.Address("c1"))
	c.StartCoordinators()

	t.Log("An input that the workers cannot see is named, and the job can be retried.")
	s.Write("dir/in", "x\n")
	s.Sheaf("run", "sort", "-i", "dir", "-o", "unseen", "--detach")
	s.Bash("mv dir hidden")
	worker := c.StartWorker("--name", "w1", "--slots", "2")
	quiet.Wait(0)
	sameText(t, "counts", sortedLines(s.Parts("counts")...), "a\t1\nb\t2\n")
	mentions(t, s.Start("wait", "unseen").Wait(1).Stderr, "dir/in", "on w1", "same path")
	s.Bash("mv hidden dir")
	s.Sheaf("retry", "unseen")
	sameText(t, "unseen", sortedLines(s.Parts("unseen")...), "x\n")

	t.Log("A failed job is resumed by the same command, and its hints name the cluster.")
	s.Write("fail", "")
	s.Write("hold", "")
	mapper := fmt.Sprintf(`cd %q; if [ -e "$PWD/fail" ]; then echo oops >&2; exit 3; fi
		echo >>"$PWD/starts"; while [ -e "$PWD/hold" ]; do sleep 0.05; done; echo "${SHEAF_CLUSTER-unset}"`, s.Dir)
	held := func(output string) []string {
		return []string{"run", "-i", "in", "-o", output, "--mapper", mapper, "--reducers", "0", "--max-attempts", "1", "--cluster", c.ClientFile}
	}
	mentions(t, here.Start(held("out")...).Wait(1).Stderr, "exit status 3, on w1", "`sheaf replay out map/0 --cluster ")
	mentions(t, s.Sheaf("logs", "out", "map/0").Stdout, "oops")
	s.Remove("fail")
	s.Write("starts", "")
	// A status shows the claim, which its worker may not have heard of, and would hand back at the first signal.
	started := func(times int) func() bool { return func() bool { return len(s.Read("starts")) >= times } }
	resumed := c.StartClient(held("out")...)
	resumed.Await("its task runs", started(1))
	s.Sheaf("cancel", "out")
	mentions(t, resumed.Wait(1).Stderr, "Resuming job", "was cancelled")

	t.Log("A worker that is asked twice, or whose time to drain is up, leaves its task to others.")
	s.Sheaf("retry", "out", "--detach")
	busy := func(name string, starts int) {
		t.Helper()
		worker.Await("the task has started again", started(starts))
		c.Await(name+" runs the task", func(status harness.ClusterStatus) bool {
			return len(status.Workers) == 1 && status.Workers[0].Name == name && status.Workers[0].Running == 1
		})
	}
	busy("w1", 2)
	mentions(t, clusterStatus(t, s, 0, "sheaf", "cluster", "status").Stdout, "leader", "w1", "1 worker, with 1 of 2 slots in use")
	worker.CtrlC()
	awaitMention(worker, "asked to stop")
	worker.CtrlC()
	worker.Wait(0)
	worker = c.StartWorker("--name", "w2", "--drain-timeout", "100ms")
	busy("w2", 3)
	worker.Signal(syscall.SIGTERM)
	mentions(t, worker.Wait(0).Stderr, "the time to drain is up")

	t.Log("A worker may take its file from SHEAF_CLUSTER, which its tasks do not see.")
	s.Remove("hold")
	worker = s.StartProgram("env", "SHEAF_CLUSTER="+c.File("worker"), "sheaf", "worker")
	s.Sheaf("wait", "out")
	sameText(t, "out", s.Parts("out")[0], "unset\n")

	t.Log("A Go package is built and shipped.")
	s.Sheaf("run", harness.Root(t)+"/internal/client/plan/testdata/job", "-i", "in", "-o", "go")
	sameText(t, "go", sortedLines(s.Parts("go")...), "b a b\n")
	for _, p := range []*harness.Process{worker, c.Coordinator("c1")} {
		p.Signal(syscall.SIGTERM)
		p.Wait(0)
	}
	if slices.Contains(s.List("."), "never") {
		t.Error("a job that reached no coordinator took its output")
	}
}

func TestClusterCommandsRefuse(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	c := s.InitCluster(3)
	s.Write("in", "a\n")
	s.Write("huge", "")
	if err := os.Truncate(s.Path("huge"), 3<<20); err != nil {
		t.Fatal(err)
	}
	c.StartCoordinator("c1")
	testkit.Await(t, "c1 is up, and c2 is not", func() bool {
		status := c.Client.Start("cluster", "status").Wait(1)
		mentions(t, status.Stderr, "of 3 coordinators can be reached from here, and it needs 2")
		return strings.Contains(status.Stdout, "c1: waiting for all coordinators") &&
			strings.Contains(status.Stdout, c.Address("c2")+" refused the connection")
	})

	run := func(more ...string) []string {
		return append([]string{"run", "wordcount", "--cluster", c.ClientFile}, more...)
	}
	long := strings.Repeat("x", 100<<10)
	for want, args := range map[string][]string{
		"no cluster":                    {"worker"},
		"no --data-dir":                 {"coordinator", "--cluster", c.File("c2")},
		"in use":                        {"coordinator", "--cluster", c.File("c1"), "--data-dir", "data"},
		`the role "client"`:             {"worker", "--cluster", c.ClientFile},
		`the role "worker"`:             {"jobs", "--cluster", c.File("worker")},
		"nowhere.yaml":                  {"cluster", "status", "--cluster", "nowhere.yaml"},
		`unknown command "stat"`:        {"cluster", "stat"},
		"cannot use the scratch":        {"worker", "--cluster", c.File("worker"), "--scratch", "in"},
		"such as 30s":                   {"worker", "--exit-when-idle", "5"},
		"another cluster":               {"jobs", "--cluster", strangerAt(s, c.Address("c1"))},
		"needs -o":                      run("-i", "in"),
		"give it to `sheaf worker`":     run("-i", "in", "-o", "out", "--slots", "2"),
		"raise --split-size":            run("-i", "huge", "-o", "out", "--split-size", "1B"),
		"ship large values with --file": run("-i", "in", "-o", "out", "--env", "A="+long, "--env", "B="+long, "--env", "C="+long),
	} {
		mentions(t, s.Start(args...).Wait(2).Stderr, want)
	}
	if slices.Contains(s.List("."), "out") {
		t.Error("a refused job took its output")
	}
}

// strangerAt returns the client's file of another cluster, whose one coordinator has this address.
func strangerAt(s *harness.Sandbox, address string) string {
	s.Sheaf("cluster", "init", "stranger", "c1="+address)
	return "stranger/client.yaml"
}
