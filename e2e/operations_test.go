package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// These run the procedures of docs/guides/operations.md.

// asAdmin repeats a change that should succeed, if it is refused for a coordinator that has missed a ping or is in an election.
func asAdmin(c *harness.Cluster, status int, args ...string) harness.Result {
	var p *harness.Process
	testkit.Eventually(func() bool {
		p = c.Client.Start(slices.Concat([]string{"cluster"}, args, []string{"--cluster", c.File("admin")})...)
		return p.ExitStatus() == status || !strings.Contains(p.Stderr(), "start or remove what is down first")
	})
	return p.Wait(status)
}

func wipe(t *testing.T, c *harness.Cluster, names ...string) {
	t.Helper()
	c.Kill(names...)
	for _, name := range names {
		if err := os.RemoveAll(c.DataDir(name)); err != nil {
			t.Fatal(err)
		}
	}
}

func wantNoRetries(t *testing.T, status harness.Status) {
	t.Helper()
	for _, stage := range status.Stages {
		if stage.Attempts != stage.Tasks {
			t.Errorf("%s took %d attempts for %d tasks", stage.Name, stage.Attempts, stage.Tasks)
		}
	}
}

func TestReplaceACoordinator(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(3)
	c.StartWorker("--slots", "2")
	j := startHeldJob(t, c, "map")
	j.awaitRuns(2)

	wipe(t, c, "c3")
	wantText(t, c.StartCoordinator("c3").Wait(2).Stderr, "has run before", "sheaf cluster remove c3")
	wantText(t, asAdmin(c, 2, "remove", "c1").Stderr, "would lose the quorum", "c3 cannot be reached")
	wantText(t, asAdmin(c, 2, "add", "c4=127.0.0.1:1").Stderr, "quorum at risk")
	wantText(t, c.Client.Start("cluster", "remove", "c3").Wait(2).Stderr, "use admin.yaml")
	wantText(t, asAdmin(c, 0, "remove", "c3").Stdout, "Removed c3")
	wantText(t, asAdmin(c, 0, "remove", "c3").Stdout, "Nothing to remove")
	c.Client.Bash("cp " + c.File("c3") + " old.yaml")
	asAdmin(c, 0, "revoke", "c3")
	j.advance()
	for range 2 {
		wantText(t, asAdmin(c, 0, "add", "c3="+c.Address("c3")).Stdout, "Added c3")
	}
	wantText(t, c.Client.Start("coordinator", "--cluster", "old.yaml", "--data-dir", "old").Wait(2).Stderr, "c3 has been revoked")
	c.StartCoordinators()

	leader := c.Leader()
	asAdmin(c, 0, "remove", leader)
	wantText(t, c.Coordinator(leader).Wait(1).Stderr, leader+" has been removed from the cluster")
	wantText(t, c.StartCoordinator(leader).Wait(1).Stderr, leader+" has been removed from the cluster")
	wantNoRetries(t, j.finish())
}

func TestALostDiskLosesNothingInAnyOrderOfRestarts(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(3)
	s := c.Client
	asAdmin(c, 0, "issue", "ci", "--role", "client")
	c.Kill("c3")
	s.Write("in", "a\n")
	s.Sheaf("run", "wordcount", "-i", "in", "-o", "out", "--detach")
	job := s.Status("status", "out").ID
	asAdmin(c, 0, "revoke", "ci")
	c.Kill("c2")
	wipe(t, c, "c1")

	empty := c.StartCoordinator("c1")
	empty.Await("it says whom it waits for", func() bool { return strings.Contains(empty.Stderr(), "c2 does not answer") })
	c.StartCoordinator("c3")
	wantText(t, empty.Wait(2).Stderr, "c1 has run before")
	c.StartCoordinator("c2")
	c.Leader()
	wantText(t, s.Sheaf("jobs").Stdout, job)
	wantText(t, s.Start("jobs", "--cluster", c.File("ci")).Wait(2).Stderr, "ci has been revoked")
}

func TestOldFilesFollowACoordinatorThatMoves(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	c.StartWorker("--slots", "1")
	j := startHeldJob(t, c, "map")
	j.awaitRuns(1)
	wantText(t, asAdmin(c, 2, "remove", "c1").Stderr, "the only coordinator")
	c.Names = append(c.Names, "c2")
	asAdmin(c, 0, "add", "c2="+c.Address("c2"))
	c.StartCoordinators()
	wantText(t, asAdmin(c, 2, "add", "c3=127.0.0.1:1").Stderr, "sheaf cluster issue c1 --role coordinator")
	j.advance()
	asAdmin(c, 0, "remove", "c1")
	c.Coordinator("c1").Wait(1)
	wantNoRetries(t, j.finish())
}

var loggedFence = regexp.MustCompile(`leading.* fence=(\d+)`)

func TestRestoreAfterLosingEveryCoordinator(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(3)
	s := c.Client
	c.StartWorker("--slots", "2")
	s.Write("early/in", "a\n")
	s.Write("early/hold", "")
	early := c.StartClient("run", "-i", "early/in", "-o", "early/out", "--mapper",
		"touch "+s.Path("early/started")+"; while [ -e "+s.Path("early/hold")+" ]; do sleep 0.2; done; cat")
	early.Await("a job runs", func() bool { return slices.Contains(s.List("early"), "started") })
	j := startHeldJob(t, c, "map")
	j.awaitRuns(1)
	j.advance()
	earlyID := s.Status("status", "early/out").ID
	asAdmin(c, 0, "backup", "backup")

	// After the backup, one job moves on, one ends and one begins.
	j.advance()
	s.Remove("early/hold")
	early.Wait(0)
	late := []string{"run", "-i", "early/in", "-o", "late", "--mapper", "while [ -e " + s.Path("box/hold") + " ]; do sleep 0.2; done; cat"}
	s.Sheaf(append(late, "--detach")...)

	restore := func(status int, file, name string) string {
		return s.Start("cluster", "restore", file, "--cluster", c.File(name), "--data-dir", c.DataDir(name)).Wait(status).Stderr
	}
	wantText(t, restore(2, "backup", "c1"), "is in use")
	c.Kill("c1")
	wantText(t, restore(2, "backup", "c1"), "a restore never overwrites")
	c.StartCoordinators()
	s.Write("cut", s.Read("backup")[:100])
	wantText(t, restore(2, "cut", "c1"), "damaged or cut short")
	wantText(t, s.Start("cluster", "restore", "backup", "--cluster", s.InitCluster(1).File("c1"), "--data-dir", "none").Wait(2).Stderr,
		"of another cluster")

	var fences []string
	note := func() {
		for _, name := range c.Names {
			for _, match := range loggedFence.FindAllStringSubmatch(c.Coordinator(name).Stderr(), -1) {
				if slices.Contains(fences, match[1]) {
					t.Errorf("the fence %s repeats", match[1])
				}
				fences = append(fences, match[1])
			}
		}
	}
	for range 2 {
		wipe(t, c, c.Names...)
		note()
		for _, name := range c.Names {
			restore(0, "backup", name)
		}
		c.StartCoordinators()
		c.AwaitWorkers(1)
	}
	s.Remove("box/hold")
	j.client.Wait(0)
	j.checkOutput()
	note()
	if first := j.runs()[0].task; slices.ContainsFunc(j.runs()[1:], func(r taskRun) bool { return r.task == first }) {
		t.Errorf("%s ran again, though the backup has it as done", first)
	}
	s.Sheaf(late...)
	wantText(t, s.Start("wait", earlyID).Wait(1).Stderr, "the job's directory")
	for _, output := range []string{"early/out", "late"} {
		sameText(t, output, strings.Join(s.Parts(output), ""), "a\n")
	}
}

func TestRenewAndRevokeCertificates(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	s := c.Client
	status := func(exit int, file string) harness.Result {
		return clusterStatus(t, s, exit, "sheaf", "cluster", "status", "--cluster", file)
	}
	asAdmin(c, 0, "issue", "ci", "--role", "client", "--ttl", "2d")
	asAdmin(c, 0, "issue", "worker", "--role", "worker", "--ttl", "2d")
	asAdmin(c, 0, "issue", "c1", "--role", "coordinator", "--ttl", "2d")
	wantText(t, asAdmin(c, 2, "issue", "ci", "--role", "admin").Stderr, "ci.yaml exists")
	wantText(t, asAdmin(c, 2, "issue", "../ci", "--role", "client").Stderr, "cannot be a name")
	wantText(t, asAdmin(c, 2, "revoke", "admin").Stderr, "itself")
	c.Kill("c1")
	c.StartCoordinators()
	worker := c.StartWorkerOn("w1")
	c.AwaitWorkers(1)
	wantText(t, status(0, c.File("ci")).Stdout, "ci.yaml expires at", "the coordinator c1 expires at", "the worker w1 expires at")

	s.Bash("cp " + c.File("ci") + " old.yaml")
	asAdmin(c, 0, "issue", "ci", "--role", "client")
	status(0, "old.yaml")
	asAdmin(c, 0, "revoke", "ci", "--keep", c.File("ci"))
	wantText(t, status(2, "old.yaml").Stderr, "ci has been revoked")
	if said := status(0, c.File("ci")).Stdout; strings.Contains(said, "ci.yaml expires") {
		t.Errorf("after a renewal: %s", said)
	}

	// The worker's port, on a connection that is open.
	fetch := fetchFrom(t, c.File("ci"), worker)
	wantText(t, fetch(), "must name a job")
	asAdmin(c, 0, "revoke", "ci")
	worker.Await("it refuses the certificate", func() bool { return strings.Contains(fetch(), "ci has been revoked") })

	asAdmin(c, 0, "revoke", "worker")
	worker.Await("it is refused", func() bool { return strings.Contains(worker.Stderr(), "worker has been revoked") })
	c.Kill("c1")
	c.StartCoordinators()
	status(2, c.File("ci"))
	s.Sheaf("cluster", "issue", "ci", "--role", "client", "--cluster", filepath.Join(filepath.Dir(c.File("ci")), "authority.yaml"))
	status(0, c.File("ci"))
}

func TestRestartOneAtATime(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(3)
	workers := []*harness.Process{c.StartWorker("--slots", "1"), c.StartWorker("--slots", "1")}
	j := startHeldJob(t, c, "map", "--shuffle", "shared")
	j.awaitRuns(2)
	for _, name := range c.Names {
		asAdmin(c, 0, "issue", name, "--role", "coordinator")
		c.Coordinator(name).Signal(syscall.SIGTERM)
		c.Coordinator(name).Wait(0)
		c.StartCoordinators()
	}
	for _, worker := range workers {
		runs := j.runs()
		worker.Signal(syscall.SIGTERM)
		c.Await("it drains", func(status harness.ClusterStatus) bool {
			for _, w := range status.Workers {
				if w.Draining {
					return w.Running == 1
				}
			}
			return false
		})
		for _, r := range runs {
			j.release(r)
		}
		worker.Wait(0)
		c.StartWorker("--slots", "1")
		j.awaitRuns(len(runs) + 2)
	}
	wantNoRetries(t, j.finish())
}
