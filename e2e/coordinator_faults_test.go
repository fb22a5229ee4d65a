package e2e

import (
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// pastALease is longer than a worker's lease, with the time that a leader takes to notice its end.
const pastALease = 7 * time.Second

func TestCoordinatorFaultsRestartNoAttempt(t *testing.T) {
	t.Parallel()
	faults := []struct {
		name         string
		coordinators int
		strike       func(*testing.T, *harness.Cluster, *heldJob)
	}{
		{"the leader dies and then all three", 3, func(t *testing.T, c *harness.Cluster, j *heldJob) {
			c.Kill(c.Leader())
			j.advance()
			c.StartCoordinators()
			outage(t, c, j)
		}},
		{"the only one dies", 1, outage},
		{"two leaders of five die", 5, func(_ *testing.T, c *harness.Cluster, j *heldJob) {
			for range 2 {
				c.Kill(c.Leader())
				j.advance()
			}
			c.Await("three are healthy", func(status harness.ClusterStatus) bool { return len(status.Healthy()) == 3 })
		}},
		{"the leader freezes and wakes", 3, func(_ *testing.T, c *harness.Cluster, j *heldJob) {
			leader := c.Coordinator(c.Leader())
			leader.Signal(syscall.SIGSTOP)
			j.advance()
			// It wakes to the calls that it held, and to leases that by its own clock have ended.
			time.Sleep(pastALease)
			leader.Signal(syscall.SIGCONT)
			c.StartCoordinators()
		}},
		{"the only one freezes", 1, freezeAll},
		{"all three freeze", 3, freezeAll},
		{"the leader gets SIGTERM", 3, handOver},
	}
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t).StartCluster(fault.coordinators)
			c.StartWorker("--slots", "1")
			c.StartWorker("--slots", "1")
			j := startHeldJob(t, c, "map")
			oldest := j.awaitRuns(2)[0]
			before := workerIDs(c.AwaitWorkers(2))

			fault.strike(t, c, j)

			j.advance()
			if !harness.Alive(oldest.shell) {
				t.Errorf("%s did not stay in flight", oldest.task)
			}
			if after := workerIDs(c.Status()); !slices.Equal(after, before) {
				t.Errorf("the workers were %q, and are %q", before, after)
			}
			wantNoRetries(t, j.finish())
		})
	}
}

// outage kills every coordinator for longer than a lease, in which time one task ends with nobody to report to.
func outage(t *testing.T, c *harness.Cluster, j *heldJob) {
	c.Kill(c.Names...)
	runs := j.runs()
	newest := runs[len(runs)-1]
	j.release(newest)
	testkit.Await(t, newest.task+" has ended", func() bool { return !harness.Alive(newest.shell) })
	time.Sleep(pastALease)
	c.StartCoordinators()
	j.awaitRuns(len(runs) + 1)
}

// freezeAll leaves the leader in place, so it wakes to workers from which it has not heard for longer than a lease.
func freezeAll(_ *testing.T, c *harness.Cluster, _ *heldJob) {
	for _, name := range c.Names {
		c.Coordinator(name).Signal(syscall.SIGSTOP)
	}
	time.Sleep(pastALease)
	for _, name := range c.Names {
		c.Coordinator(name).Signal(syscall.SIGCONT)
	}
}

// handOver asks with Ping, which does not wait for an election.
func handOver(t *testing.T, c *harness.Cluster, _ *heldJob) {
	connection := c.Connect()
	// The heir may stall and lose the lead at once, though not each time. More tries would let an election pass for a hand-over.
	for range 3 {
		stopLeader(t, c)
		if slices.ContainsFunc(c.Names, func(name string) bool {
			reply, err := connection.PingAt(t.Context(), c.Address(name))
			return err == nil && reply.Leader == name
		}) {
			return
		}
	}
	t.Error("each leader has left with none in its place")
}

func stopLeader(t *testing.T, c *harness.Cluster) {
	var said string
	// A hand-over has 600 ms, which a loaded machine may miss. The coordinator then says so.
	testkit.Await(t, "a hand-over ends in time", func() bool {
		c.StartCoordinators()
		old := c.Coordinator(c.Leader())
		old.Signal(syscall.SIGTERM)
		said = old.Wait(0).Stderr
		return !strings.Contains(said, "cannot hand over")
	})
	if strings.Contains(said, "[ERROR]") ||
		regexp.MustCompile(`(?s)stopping.*WARN[^\n]*stopped leading`).MatchString(said) {
		t.Errorf("a clean stop logs an error or a warning:\n%s", said)
	}
}

func workerIDs(status harness.ClusterStatus) (ids []string) {
	for _, w := range status.Workers {
		ids = append(ids, w.ID)
	}
	slices.Sort(ids)
	return ids
}
