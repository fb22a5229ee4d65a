package exchange

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

const lost, unfit = model.Problem_CLASS_INPUT_LOST, model.Problem_CLASS_UNFIT

func TestOneRequestBringsAllOfAWorkersMaps(t *testing.T) {
	w := newTestCluster(t)
	w.fetcher.readTimeout = time.Hour
	a, b := w.startWorker(), w.startWorker()
	w.runMaps(40, 100, a, b)
	w.runMaps(2, 3*copySize, a, b)
	w.succeeds()
	a.stop()
	if !strings.Contains(a.log.String(), "requests=1 ") {
		t.Error(a.log.String())
	}
}

// A step that writes little leaves its later pieces with no bytes at all.
func TestAnEmptyPieceOfAStepsOutputIsFetched(t *testing.T) {
	w := newTestCluster(t)
	h := w.startWorker()
	claim := &model.Claim{Job: "job", Attempt: model.AttemptName(1, 0)}
	file := testkit.Must(h.Create(claim.Job, claim.Attempt))
	pieces := shuffle.NewStepOutputWriter(file, 2, 1<<20, 100, false)
	testkit.Must(pieces.Write([]byte("all is in the first piece\n")))
	summary := testkit.Must(pieces.Finish())
	testkit.Check(t, file.Close())
	w.winners = []*model.Outcome{{Claim: claim, Location: h.at, Result: &model.Result{Size: summary.Size}}}
	w.succeeds()
}

func TestATransferResumes(t *testing.T) {
	for name, hangs := range map[string]bool{"after a cut": false, "after silence": true} {
		t.Run(name, func(t *testing.T) {
			w := newTestCluster(t)
			w.fetcher.readTimeout, w.fetcher.unreachableTimeout = 500*time.Millisecond, time.Hour
			h := w.startWorker()
			w.runMaps(2, 250_000, h)
			// No connection lasts for a whole segment.
			connections := w.flaky(h, 200_000, hangs)
			w.succeeds()
			if connections.Load() < 3 {
				t.Errorf("it took %d connections", connections.Load())
			}
		})
	}
}

func TestOneReportNamesAllThatIsGone(t *testing.T) {
	w := newTestCluster(t)
	w.fetcher.readTimeout, w.fetcher.unreachableTimeout = time.Hour, time.Hour
	dead, damaged, sound := w.startWorker(), w.startWorker(), w.startWorker()
	w.runMaps(9, 100, dead, damaged, sound)
	damaged.Discard("job", "1-1")
	if err := os.Truncate(testkit.Must(damaged.path("job", "1-7")), 100); err != nil {
		t.Fatal(err)
	}
	w.fails(lost, "[1 7]", "map/1", damaged.at.Address, "no such file")

	dead.stop()
	w.leases.Delete(dead.ID)
	if w.fails(lost, "[0 1 3 6 7]", "map/0", "its worker is gone", dead.at.Address) {
		t.Error("a dead worker is taken for a live one")
	}
}

func TestAShuffleDirIsFollowedToItsNewAddress(t *testing.T) {
	w := newTestCluster(t)
	h, newParent := w.startWorker(), t.TempDir()
	w.runMaps(2, 100, h)
	h.stop()
	if err := h.MoveTo(newParent); err != nil {
		t.Fatal(err)
	}
	w.serve(OpenShuffleDir(newParent))
	w.succeeds()
}

func TestWhoIsBlamedWhenLiveWorkersCannotBeReached(t *testing.T) {
	w := newTestCluster(t)
	w.fetcher.readTimeout, w.fetcher.unreachableTimeout = time.Hour, 0
	a, b, c := w.startWorker(), w.startWorker(), w.startWorker()
	w.runMaps(6, 100, a, b, c)
	w.advertise(a, c.at.Address)
	if !w.fails(lost, "[0 3]", c.at.Address, "another worker's address", "--advertise") {
		t.Error("a live worker is taken for a dead one")
	}
	w.flaky(b, 0, false)
	w.fails(unfit, "[]", "--advertise")
}
