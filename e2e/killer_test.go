package e2e

import (
	"strings"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// killWorker is a command that kills the parent of the child that runs it.
const killWorker = `echo >>"$BOX/deaths"; kill -9 $(ps -o ppid= -p $PPID); sleep 600`

func TestATaskThatKillsItsWorkerFailsOnlyItsOwnJob(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	w := c.StartWorker("--slots", "2")
	innocent := startHeldJob(t, c, "map-5")
	innocent.awaitRuns(6)
	s := c.Client
	s.Write("one", "x\n")
	killer := c.StartClient("run", "-i", "one", "-o", "never", "--env", "BOX="+s.Dir, "--mapper", killWorker)

	// Each death costs a lease, and the innocent task shares the first three.
	for death := 1; death <= 8; death++ {
		w.Wait(harness.Killed)
		c.AwaitWorkers(0)
		w = c.StartWorker("--slots", "2")
		if death == 3 {
			s.Remove("box/hold/map-5")
		}
	}
	mentions(t, killer.Wait(1).Stderr, "map task 0 lost its worker 8 times", "while it ran only this task")
	innocent.client.Wait(0)
	if attempts := s.Status("status", "out").Stage("map").Attempts; attempts < 6+3 {
		t.Errorf("the innocent job made only %d attempts at its six maps, so it did not share the deaths", attempts)
	}
	testkit.Equal(t, len(s.Read("deaths")), 8)
	testkit.Equal(t, strings.Count(strings.Join(s.Parts("out"), ""), "\n"), 60)
}

func TestATaskThatKillsSheafRunIsNamed(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Write("in", "x\n")
	args := []string{"run", "-i", "in", "-o", "out", "--env", "BOX=" + s.Dir, "--mapper", killWorker}
	for range 8 {
		s.Start(args...).Wait(harness.Killed)
	}
	mentions(t, s.Start(args...).Wait(1).Stderr, "map task 0 lost its worker 8 times")
	testkit.Equal(t, len(s.Read("deaths")), 8)
	s.Start(args...).Wait(harness.Killed) // Like any job that has failed, it may be tried again.
}
