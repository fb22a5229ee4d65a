package plan

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestMapsAreNotKeptIfAReducerChangesTheirPartitions(t *testing.T) {
	enter(t)
	for _, c := range []struct {
		key      string
		reducers int
		kept     string
	}{{"", 2, ""}, {"1", 2, "map"}, {"", 1, "map"}} {
		without := planned(t, request(Step{Settings: &model.Step{Key: c.key}, Reducers: &c.reducers}))
		withReducer := planned(t, request(Step{Settings: &model.Step{Key: c.key, Reducer: "cat"}, Reducers: &c.reducers}))
		testkit.Equal(t, kept(revised(without, withReducer, Keep{})), c.kept)
		testkit.Equal(t, kept(revised(withReducer, without, Keep{Through: "map"})), c.kept)
	}
}
