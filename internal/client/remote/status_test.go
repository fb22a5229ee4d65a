package remote

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestGoJobsAreBuiltForMostSlots(t *testing.T) {
	on := func(platform string, slots int32, draining bool) *model.WorkerStatus {
		return &model.WorkerStatus{Worker: &model.Worker{Platform: platform, Slots: slots}, Draining: draining}
	}
	const here = plan.ThisPlatform
	for _, c := range []struct {
		workers []*model.WorkerStatus
		want    string
	}{
		{nil, here},
		{[]*model.WorkerStatus{on("a/b", 2, false), on(here, 2, false)}, here},
		{[]*model.WorkerStatus{on("a/b", 2, false), on(here, 3, false), on("a/b", 2, false)}, "a/b"},
		{[]*model.WorkerStatus{on("a/b", 9, true), on("c/d", 1, false)}, "c/d"},
	} {
		if got := commonestPlatform(c.workers); got != c.want {
			t.Errorf("%v: got %s, want %s", c.workers, got, c.want)
		}
	}
}
