package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sheaf-mr/sheaf/e2e/harness"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestAKilledWorkersTasksRunElsewhere(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	victim := c.StartWorker("--slots", "2")
	j := startHeldJob(t, c, "map")
	lost := j.awaitRuns(2)

	victim.Signal(syscall.SIGKILL)
	testkit.Await(t, "its children are dead", func() bool { return !slices.ContainsFunc(lost, taskRun.alive) })
	c.StartWorker("--slots", "2")
	j.finish(lost...)
}

func TestAFrozenWorkerThatWakesChangesNothing(t *testing.T) {
	t.Parallel()
	for _, jobEnds := range []bool{false, true} {
		t.Run(fmt.Sprintf("after the job's end %t", jobEnds), func(t *testing.T) {
			t.Parallel()
			c := harness.New(t).StartCluster(1)
			sleeper := c.StartWorker("--slots", "2")
			j := startHeldJob(t, c, "reduce", "--shuffle", "shared")
			lost := j.awaitRuns(len(heldTasks))[6:]
			firstLife := workerIDs(c.Status())[0]

			wakeWorker := freeze(t, sleeper.Pid())
			wakeChildren := freeze(t, lost[0].child, lost[0].shell, lost[1].child, lost[1].shell)
			c.StartWorker("--slots", "2")
			j.awaitRuns(len(heldTasks) + 2)
			if jobEnds {
				j.finish(lost...)
			}

			// The children go first, so that the worker wakes to results that it would like to report.
			for _, r := range lost {
				j.s.Write(fmt.Sprintf("box/spoil/%d", r.shell), "")
			}
			wakeChildren()
			testkit.Await(t, "the woken commands have ended", func() bool {
				return !harness.Alive(lost[0].shell) && !harness.Alive(lost[1].shell)
			})
			wakeWorker()
			c.Await("it has joined anew, with nothing running", func(status harness.ClusterStatus) bool {
				return len(status.Workers) == 2 && !slices.Contains(workerIDs(status), firstLife) &&
					(status.Workers[0].Running == 0 || status.Workers[1].Running == 0)
			})
			if !jobEnds {
				if reduce := j.s.Status("status", "out").Stage("reduce"); reduce.Done != 0 || reduce.Running != 2 {
					t.Errorf("the woken worker has changed the stage: %+v", reduce)
				}
			}
			// Whatever it meant to do, it has done once it has left.
			sleeper.Signal(syscall.SIGTERM)
			sleeper.Wait(0)
			j.finish(lost...)
		})
	}
}

// freeze stops processes until wake is called or the test ends.
func freeze(t *testing.T, pids ...int) (wake func()) {
	t.Helper()
	wake = sync.OnceFunc(func() {
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGCONT) // a failed test has killed some
		}
	})
	t.Cleanup(wake)
	for _, pid := range pids {
		if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
	}
	return wake
}

func TestAWorkerMayStartBeforeTheCoordinators(t *testing.T) {
	t.Parallel()
	c := harness.New(t).InitCluster(3)
	w := c.StartWorker("--slots", "2")
	w.Await("it says what it waits for", func() bool { return strings.Contains(w.Stderr(), "no coordinator answers") })
	c.StartCoordinators()
	startHeldJob(t, c, "map").finish()
}

func TestADrainingWorkerFinishesItsTasksAndTakesNoMore(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	w := c.StartWorker("--slots", "2", "--drain-timeout", "1h")
	j := startHeldJob(t, c, "map", "--shuffle", "shared")
	runs := j.awaitRuns(2)

	w.Signal(syscall.SIGTERM)
	c.Await("it drains", func(status harness.ClusterStatus) bool { return len(status.Workers) == 1 && status.Workers[0].Draining })
	j.release(runs[0])
	w.Await("one task is stored", func() bool { return j.s.Status("status", "out").Stage("map").Done == 1 })
	j.release(runs[1])
	w.Wait(0)
	if stage := j.s.Status("status", "out").Stage("map"); stage.Done != 2 || stage.Attempts != 2 {
		t.Errorf("it left the stage at %+v, want its two tasks done and no other begun", stage)
	}
	c.AwaitWorkers(0)
	c.StartWorker("--slots", "2")
	j.finish()
}

func TestDrainTimeoutHandsTasksBack(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	w := c.StartWorker("--slots", "2", "--drain-timeout", "200ms")
	j := startHeldJob(t, c, "map")
	lost := j.awaitRuns(2)

	w.Signal(syscall.SIGTERM)
	w.Wait(0)
	testkit.Await(t, "its children are dead", func() bool { return !slices.ContainsFunc(lost, taskRun.alive) })
	c.StartWorker("--slots", "2")
	j.finish(lost...)
}

func TestExitWhenIdleEndsOnlyAnIdleWorker(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	j := startHeldJob(t, c, "map")
	j.client.Await("the job is accepted", func() bool { return strings.Contains(j.s.Sheaf("jobs").Stdout, "running") })
	busy := c.StartWorker("--slots", "6", "--exit-when-idle", "5s")
	runs := j.awaitRuns(6)

	// By the time that a later worker has been idle for long enough, this one has been busy for longer.
	c.StartWorker("--exit-when-idle", "5s").Wait(0)
	if left := c.AwaitWorkers(1).Workers; left[0].Running != len(runs) || left[0].Draining {
		t.Errorf("the workers are %+v, want only the busy one", left)
	}
	c.StartWorker() // A slow store between two stages is idleness too, and the job must still end.
	j.finish()
	busy.Wait(0)
}

func TestASmallJobFinishesBesideOneThatHoldsEverySlot(t *testing.T) {
	t.Parallel()
	c := harness.New(t).StartCluster(1)
	c.StartWorker("--slots", "2")
	large := startHeldJob(t, c, "map", "--no-backups=false")
	runs := large.awaitRuns(2)

	c.Client.Write("words", "b a b\n")
	c.StartClient("run", "wordcount", "-i", "words", "-o", "counts").Wait(0)
	sameText(t, "the small job's output", sortedLines(c.Client.Parts("counts")...), "a\t1\nb\t2\n")

	if done := c.Client.Status("status", "out").Stage("map").Done; done != 0 {
		t.Errorf("%d tasks of the large job have ended", done)
	}
	// A command dies some time after its slot is free.
	testkit.Await(t, "an attempt has made way", func() bool { return !harness.Alive(runs[0].shell) || !harness.Alive(runs[1].shell) })
	displaced := slices.DeleteFunc(runs, func(r taskRun) bool { return harness.Alive(r.shell) })
	if len(displaced) != 1 {
		t.Errorf("%d attempts made way, want 1", len(displaced))
	}
	large.finish(displaced...)
}
