package coord_test

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// Its lease would last an hour.
func TestAWorkerThatLeavesIsNoLongerListed(t *testing.T) {
	t.Parallel()
	c := start(t, t.TempDir(), true)
	w := newCaller("w", 1)
	listed := func() int {
		return len(testkit.Must(c.ClusterStatus(t.Context(), &model.ClusterStatusRequest{})).Workers)
	}
	w.sync(t, c)
	testkit.Await(t, "it is listed", func() bool { return listed() == 1 })
	testkit.Await(t, "it is gone", func() bool {
		leaving := w.request()
		leaving.Draining = true
		leaving.Leaving = true
		_, _ = c.once.Sync(t.Context(), leaving) // If it fails, the next may not.
		return listed() == 0
	})
}
