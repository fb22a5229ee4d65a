package debug

import (
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func TestFindTask(t *testing.T) {
	status := &model.Status{Stages: []*model.StageStatus{{Name: "map", Tasks: 3}, {Name: "reduce", Tasks: 1}}}
	for name, want := range map[string]model.TaskID{"map/2": {Stage: 0, Task: 2}, "reduce/0": {Stage: 1, Task: 0}} {
		if got, err := findTask(status, name); got != want || err != nil {
			t.Errorf("%q is %v, %v; want %v", name, got, err, want)
		}
	}
	for _, name := range []string{"map/3", "map/-1", "map", "sample/0", "map/4294967296"} {
		if got, err := findTask(status, name); err == nil {
			t.Errorf("%q is %v", name, got)
		}
	}
}
