package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
)

// A keeper is a worker with a scratch directory of its own.
type keeper struct {
	*harness.Process
	scratch string
}

func startKeeper(t *testing.T, c *harness.Cluster, flags ...string) keeper {
	return keeper{scratch: t.TempDir()}.start(c, flags...)
}

func (k keeper) start(c *harness.Cluster, flags ...string) keeper {
	return keeper{c.StartWorker(append([]string{"--scratch", k.scratch, "--slots", "1"}, flags...)...), k.scratch}
}

func (k keeper) files() []string {
	paths, _ := filepath.Glob(filepath.Join(k.scratch, "*/shuffle1-*/*/*"))
	return paths
}

// fiveMapsDone returns a job whose first five maps lie on the one worker, which holds the sixth in flight.
func fiveMapsDone(t *testing.T, c *harness.Cluster) (*heldJob, []taskRun) {
	j := startHeldJob(t, c, "map-5")
	runs := j.awaitRuns(6)
	j.client.Await("five maps are stored", func() bool { return j.s.Status("status", "out").Stage("map").Done == 5 })
	if shared := mapFiles(j.s, "*"); len(shared) > 0 {
		t.Errorf("the job's directory holds %v", shared)
	}
	return j, runs
}

func TestADeadWorkersMapsRunAgainInOneRound(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	victim := startKeeper(t, c)
	j, runs := fiveMapsDone(t, c)
	victim.Signal(syscall.SIGKILL)
	heir := startKeeper(t, c)
	if attempts := j.finish(runs...).Stage("reduce").Attempts; attempts != 3 {
		t.Errorf("two reducers took %d attempts, want one more to find the loss", attempts)
	}
	heir.Await("the job's files are deleted", func() bool { return len(heir.files()) == 0 })

	restarted := victim.start(c)
	restarted.Await("what it had is deleted", func() bool { return strings.Contains(restarted.Stderr(), "joined") && len(victim.files()) == 0 })
	mentions(t, j.s.Sheaf("logs", "out").Stdout, "it finished, but its output was on the worker ")
}

func TestARestartedWorkerServesWhatItHad(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"killed": syscall.SIGKILL, "stopped": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t).StartCluster(1)
			w := startKeeper(t, c, "--drain-timeout", "1ms")
			j, runs := fiveMapsDone(t, c)
			w.Signal(signal)
			w.ExitStatus()
			w.start(c)
			j.awaitRuns(7)
			startKeeper(t, c)
			c.AwaitWorkers(2)
			j.finish(runs[5])
		})
	}
}

func TestADrainingWorkerStaysUntilItsOutputIsRead(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	w := startKeeper(t, c, "--drain-timeout", "1h")
	j, runs := fiveMapsDone(t, c)
	w.Signal(syscall.SIGTERM)
	c.Await("it drains", func(status harness.ClusterStatus) bool { return len(status.Workers) == 1 && status.Workers[0].Draining })
	j.release(runs[5])
	w.Await("it has only its output to stay for", func() bool { return strings.Contains(w.Stderr(), "staying to serve") })
	startKeeper(t, c)
	j.finish()
	mentions(t, w.Wait(0).Stderr, "served map output: requests=")
	if left, _ := filepath.Glob(w.scratch + "/*"); len(left) > 0 {
		t.Errorf("it has left %v", left)
	}
}

func TestRetryKeepsTheMapsThatWorkersHold(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	s := c.Client
	startKeeper(t, c)
	c.StartClient(fourMaps(s, "cat", "--max-attempts", "1", "--reducer", `[ -e "$BOX/fixed" ] && cat`)...).Wait(1)
	s.Write("fixed", "")
	s.Sheaf("retry", "out")
	sameText(t, "the output", s.Parts("out")[0], s.Read("in"))
	wantMapStarts(t, s, 1, 1, 1, 1)
}

func TestAFailedJobsMapsGoWhenTheDiskIsFull(t *testing.T) {
	t.Parallel()
	scratch := crampedScratch(t)
	c := harness.New(t).StartCluster(1)
	s, w := c.Client, startCrampedWorker(t, c, scratch)
	// A failure for lack of room would be the worker's, so the reducer fails the job by publishing a link.
	c.StartClient(fourMaps(s, "cat", "--max-attempts", "1", "--env", "FILLER="+scratch+"/filler",
		"--reducer", `if [ -e "$FILLER" ]; then cat; else cat /dev/zero >"$FILLER" || ln -s x "$SHEAF_OUTPUT_DIR/link"; fi`)...).Wait(1)
	awaitMention(w, "nearly full")
	s.Sheaf("retry", "out")
	sameText(t, "the output", s.Parts("out")[0], s.Read("in"))
	wantMapStarts(t, s, 2, 2, 2, 2)
}

func TestAJobEndsBesideAWorkerThatNobodyCanReach(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	nowhere := harness.Loopback(harness.Ports(t))
	startKeeper(t, c, "--advertise", nowhere)
	// It runs every map, and is then held in one reducer. So the other goes to a worker that cannot reach it.
	j := startHeldJob(t, c, "reduce")
	lost := j.awaitRuns(7)[:6]
	startKeeper(t, c)
	j.awaitRuns(8)
	j.finish(lost...)
	mentions(t, j.s.Sheaf("logs", "out").Stdout, fmt.Sprintf("its worker is alive, but %s refused the connection", nowhere))
}

func TestAWorkerRefusesAnAddressThatCannotWork(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	mentions(t, c.StartWorker("--listen", c.Address("c1")).Wait(2).Stderr, c.Address("c1"), "in use", "--listen")
	mentions(t, c.StartWorker("--advertise", "0.0.0.0").Wait(2).Stderr, `--advertise "0.0.0.0"`)
}

func TestALocalRunKeepsItsMapsWhateverTheFlagSays(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	args := fourMaps(s, `if [ $SHEAF_TASK = map/3 ]; then until [ -e "$BOX/go" ]; do sleep 0.1; done; fi; cat`,
		"--slots", "1", "--no-backups", "--shuffle", "workers")
	run := s.Start(args...)
	run.Await("three maps are stored", func() bool {
		return len(shellsOf(s, "map/3")) > 0 && s.Status("status", "out").Stage("map").Done == 3
	})
	run.Signal(syscall.SIGKILL)
	run.Wait(harness.Killed)
	s.Write("go", "")
	s.Sheaf(args...)
	wantMapStarts(t, s, 1, 1, 1, 2)
}
