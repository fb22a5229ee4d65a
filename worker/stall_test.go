package worker

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

func TestAFrozenChildStallsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	l, _ := setUp(t, 1)
	g := newGate(t)
	j := newJob(t, "echo why >&2; kill -STOP $PPID; "+g.script(), "a")
	j.spec.Policy.StallTimeout = int64(8 * time.Second) // It also bounds the start of the child, beside tests that start hundreds.
	claim := l.assign(l.accept(j), mapStage, 0)
	g.awaitEntry()
	o := l.ends(claim, model.Problem_CLASS_FAILED, "--stall-timeout")
	g.awaitExit()
	if !o.Problem.Stalled || o.Stderr != "why\n" || o.Problem.Input != j.plan.Files[0].Path || j.fileOf(claim) != "" {
		t.Errorf("reported %v, and left %q", o, j.fileOf(claim))
	}
}

// A cleaner is a storage whose clean-up is the test's. It starts no process, so the test can have a fake clock.
type cleaner struct {
	storage.Committer
	cleanUp func(context.Context) error
}

func (c cleaner) CleanUp(ctx context.Context) error { return c.cleanUp(ctx) }

func setUpCleaner(t *testing.T, timeout time.Duration, cleanUp func(context.Context) error, edits ...func(*Config)) (*leader, *testWorker, *testJob) {
	l, j := newLeader(t), newJob(t, "", "a")
	j.spec.Policy.StallTimeout = int64(timeout)
	return l, startWorker(t, l, 1, t.TempDir(), append(edits, func(c *Config) {
		c.Storage = func(context.Context, *model.Spec, string) (storage.Backend, error) {
			return storage.Backend{Committer: cleaner{cleanUp: cleanUp}}, nil
		}
	})...), l.accept(j)
}

func TestAHungMountHoldsNeitherTheJobNorTheWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mount := make(chan error)
		defer close(mount)
		l, w, j := setUpCleaner(t, time.Second, func(context.Context) error { return <-mount })
		for range 2 { // The second needs the first one's slot.
			l.ends(l.assign(j, cleanUpStage, 0), model.Problem_CLASS_UNFIT, "may have hung")
		}
		l.assign(j, cleanUpStage, 0)
		time.Sleep(time.Second)
		w.close()
		if strings.Count(w.log.String(), "left behind") != 3 {
			t.Errorf("logged %s", &w.log)
		}
	})
}

func TestWaitingForACoordinatorIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, _, j := setUpCleaner(t, time.Second, func(context.Context) error { time.Sleep(time.Second); return nil })
		spec := j.spec
		l.change(func() { j.spec = nil })
		claim := l.assign(j, cleanUpStage, 0)
		time.Sleep(time.Minute)
		l.change(func() { j.spec = spec })
		l.ends(claim, success, "")
	})
}

func TestNoTimeoutMeansNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, _, j := setUpCleaner(t, 0, func(ctx context.Context) error { pause(ctx, 5*minStorageTimeout); return ctx.Err() })
		l.ends(l.assign(j, cleanUpStage, 0), success, "")
	})
}
