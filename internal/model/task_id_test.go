package model

import "testing"

func TestOnlyAMapThatNumbersItsRowsKnowsItsPlace(t *testing.T) {
	join := &Step{
		Sources:  []*Source{{Splits: 2}, {FirstSplit: 2, Splits: 2}},
		Grouping: &Grouping{Join: &Join{}, OrderColumn: "order"}, Reducers: 1,
	}
	spec := &Spec{Incremental: true, Steps: []*Step{join}}
	spec.Stages = LayOutIncremental(spec.Steps, 4, 1, 1)
	plan := &Plan{Splits: []*Split{{Id: 10}, {Id: 11}, {Id: 12}, {Id: 13}}}
	for task := range int32(4) {
		id := spec.Identify(TaskID{Task: task}, plan, nil).ID
		if onLeft := task < 2; (id == int64(task)) != onLeft {
			t.Errorf("map/%d has the id %d", task, id)
		}
	}
}

func TestASampleDependsOnWhoseFilesItReads(t *testing.T) {
	spec := &Spec{Incremental: true, Steps: []*Step{{}, {Reducers: 2, TotalOrder: true}}}
	spec.Stages = LayOutIncremental(spec.Steps, 1, 1, 1)
	given := func(writer int64) Fingerprint {
		return spec.Identify(TaskID{Stage: 1}, nil, func(TaskID) *Result { return &Result{Size: 1, TaskId: writer} }).Fingerprint
	}
	if given(7) == given(8) {
		t.Error("a mapper that prints its input's name would not be sampled again")
	}
}
