package coord_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/coord"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
	"github.com/sheaf-mr/sheaf/store"
)

// onShortLeases runs a scenario that fails if a lease of 5 s ends. The scenario calls step between renewals, and is run
// again if it fails after a step so slow that a lease may rightly have ended.
func onShortLeases(t *testing.T, scenario func(t *testing.T, step func()) error) {
	t.Helper()
	const slow = 2 * time.Second // Two renewals are at most two steps apart.
	testkit.Await(t, "the machine lets the leases last", func() bool {
		last := time.Now()
		longest := time.Duration(0)
		step := func() {
			longest = max(longest, time.Since(last))
			last = time.Now()
		}
		err := scenario(t, step)
		step()
		if err != nil && longest >= slow {
			t.Logf("after a step of %v: %v", longest, err)
			return false
		}
		testkit.Check(t, err)
		return true
	})
}

func TestLeasesLastWhileWorkersKeepComingBackToANewLeader(t *testing.T) {
	t.Parallel()
	onShortLeases(t, func(t *testing.T, step func()) error {
		config := store.Config{Dir: t.TempDir()}
		c := startWith(t, config, coord.Config{})
		step()
		var workers []*caller
		for i := range 10 {
			workers = append(workers, newCaller(fmt.Sprint("w", i), 1))
			workers[i].sync(t, c)
		}
		c.stop()
		step()

		// Each call is held for a second, so the last of these comes long after a lease. One worker never does.
		c = startWith(t, config, coord.Config{})
		began := time.Now()
		for _, w := range workers[1:] {
			step()
			if w.sync(t, c).Expired {
				return fmt.Errorf("the lease of %s had ended after %v", w.self.Id, time.Since(began))
			}
		}
		outlastLease(t, c, workers[0], func() {})
		return nil
	})
}

// outlastLease calls again and again, until the lease of a worker that has called only once has ended.
func outlastLease(t *testing.T, c running, silent *caller, call func()) {
	testkit.Await(t, "the silent worker is gone", func() bool {
		call()
		cluster := testkit.Must(c.ClusterStatus(t.Context(), &model.ClusterStatusRequest{}))
		return !slices.ContainsFunc(cluster.Workers, func(w *model.WorkerStatus) bool { return w.Worker.Id == silent.self.Id })
	})
}

func TestAWorkerThatMissesItsFirstRepliesKeepsItsLease(t *testing.T) {
	t.Parallel()
	onShortLeases(t, func(t *testing.T, step func()) (err error) {
		c := startWith(t, store.Config{Dir: t.TempDir()}, coord.Config{})
		w := newCaller("w", 1)
		silent := newCaller("silent", 1)
		step()
		first := w.sync(t, c).Lease
		silent.sync(t, c)
		joinAgain := func() {
			step()
			w.self.Lease = 0
			if reply := w.sync(t, c); reply.Expired || reply.Lease != first {
				err = fmt.Errorf("its lease was %d, and it is told %v", first, reply)
			}
		}
		outlastLease(t, c, silent, joinAgain)
		joinAgain()
		return err
	})
}

func TestALeaseThatWasNeverUsedEnds(t *testing.T) {
	t.Parallel()
	config := store.Config{Dir: t.TempDir()}
	c := startWith(t, config, coord.Config{})
	testkit.Await(t, "a lease is granted", func() bool { _, err := c.store.Grant(t.Context()); return err == nil })
	c.stop()

	c = startWith(t, config, coord.Config{Lease: time.Second})
	testkit.Must(c.ListJobs(t.Context(), &model.ListJobsRequest{})) // By now the member has replayed its log.
	testkit.Await(t, "no lease is left", func() bool { return len(testkit.Must(c.store.Leases(t.Context()))) == 0 })
}
