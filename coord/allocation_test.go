package coord_test

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestATaskIsNotBlamedForTheEndsOfAllocations(t *testing.T) {
	for _, inAllocation := range []bool{false, true} {
		dir := t.TempDir()
		var last *model.Claim
		for _, id := range []string{"w1", "w2", "w3", "w4"} {
			c := start(t, dir, true)
			testkit.Must(c.Submit(t.Context(), &model.SubmitRequest{Job: "j", Spec: spec(1)}))
			w := newCaller(id, 1)
			w.self.InAllocation = inAllocation
			last = w.claims(t, c)[0]
			c.stop()
		}
		testkit.Equal(t, last.Isolated, !inAllocation)
	}
}
