package debug

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestFindTask(t *testing.T) {
	status := &model.Status{Stages: []*model.StageStatus{{Name: "map", Tasks: 3}, {Name: "reduce", Tasks: 1}}}
	for name, want := range map[string]taskRange{
		"map/2": {0, 2, 3}, "reduce/0": {1, 0, 1}, "map/3": {}, "map/-1": {}, "map": {}, "sample/0": {}, "map/4294967296": {},
	} {
		if got, err := findTask(status, name); got != want || (err != nil) != (want == taskRange{}) {
			t.Errorf("%q is %v, %v; want %v", name, got, err, want)
		}
	}
}
