package worker

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func localShuffleJob(t *testing.T, texts ...string) *testJob {
	j := newJob(t, "", texts...)
	j.spec.Shuffle = model.Shuffle_SHUFFLE_WORKERS
	return j
}

func TestAnIdleWorkerStaysWhileItsOutputIsNeeded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLeader(t)
		l.needed = []string{"job"}
		lingerFor := func(d time.Duration) func(*Config) { return func(c *Config) { c.Linger = d } }
		patient := startWorker(t, l, 1, t.TempDir(), idleFor(3*time.Second), lingerFor(time.Hour))

		// This one outlasts the first one's idle time, and still goes.
		other := newLeader(t)
		other.needed = l.needed
		<-startWorker(t, other, 1, t.TempDir(), idleFor(3*time.Second), lingerFor(time.Second)).done
		l.change(func() {
			l.needed = nil
			if l.last.Draining {
				t.Error("it has begun to leave")
			}
		})
		<-patient.done
	})
}

func TestALosersFileIsDeleted(t *testing.T) {
	t.Parallel()
	l, w := setUp(t, 1)
	maps := l.runStage(l.accept(localShuffleJob(t, "a", "b")), mapStage)
	l.change(func() { l.losers = []*model.Claim{maps[0].Claim} })
	testkit.Await(t, "only the winner's is left", func() bool {
		return len(w.inScratch("*/*/"+maps[0].Claim.Attempt)) == 0 && len(w.inScratch("*/*/"+maps[1].Claim.Attempt)) == 1
	})
}

func TestAReducerNamesEveryMissingFileOfItsOwnWorker(t *testing.T) {
	t.Parallel()
	l, w := setUp(t, 1)
	j := l.accept(localShuffleJob(t, "a", "b", "c"))
	maps := l.runStage(j, mapStage)
	for _, o := range maps[1:] {
		testkit.Check(t, os.Remove(w.inScratch("*/*/" + o.Claim.Attempt)[0]))
	}
	if p := l.ends(l.assign(j, reduceStage, 0), model.Problem_CLASS_INPUT_LOST, "map/1").Problem; len(p.OtherLostSources) != 1 {
		t.Errorf("reported %v", p)
	}
}
