package plan

import (
	"fmt"
	"os"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

// addLogs adds sparse files of 10 MiB, named from a prefix.
func addLogs(t *testing.T, prefix string, count int) {
	for i := range count {
		name := fmt.Sprintf("in/%s%03d", prefix, i)
		write(t, name, "a line\n")
		testkit.Check(t, os.Truncate(name, 10<<20))
	}
}

// mapsOf returns the fingerprints of a job's maps. A task's digest is taken to follow from its fingerprint, except that no
// reducer's result ever changes.
func mapsOf(p *Planned) map[model.Fingerprint]bool {
	maps, results := map[model.Fingerprint]bool{}, map[model.TaskID]*model.Result{}
	for index, stage := range p.Spec.Stages[:len(p.Spec.Stages)-2] {
		for task := range stage.Tasks {
			at := model.TaskID{Stage: int32(index), Task: task}
			identity := p.Spec.Identify(at, p.input, func(read model.TaskID) *model.Result { return results[read] })
			results[at] = &model.Result{Size: 1, Digest: uint64(identity.ID), TaskId: identity.ID}
			if stage.Kind == model.Stage_KIND_MAP {
				maps[identity.Fingerprint] = true
			}
		}
	}
	return maps
}

func TestAnIncrementalPlanMovesOnlyWhenItsInputDoubles(t *testing.T) {
	enter(t)
	r := request(Step{Settings: &model.Step{Mapper: "cat"}, Reducers: new(0)})
	r.Steps = append(r.Steps, Step{Settings: &model.Step{Aggregate: "count"}}, Step{Settings: &model.Step{Mapper: "cat"}, Reducers: new(0)})
	r.Incremental = true
	addLogs(t, "m", 40)
	before := planned(t, r)

	addLogs(t, "0", 30) // From 400 MiB to 700, and all in front.
	after := planned(t, r)
	testkit.Equal(t, after.SplitSize, before.SplitSize)
	for i, stage := range after.Spec.Stages {
		if !proto.Equal(stage.StepOutput, before.Spec.Stages[i].StepOutput) {
			t.Errorf("the output of %s has moved to %v", stage.Name, stage.StepOutput)
		}
	}
	testkit.Equal(t, after.Spec.Steps[1].Reducers, 4)
	was, now := mapsOf(before), mapsOf(after)
	for fingerprint := range was {
		if !now[fingerprint] {
			t.Fatal("a map has lost its fingerprint")
		}
	}
	testkit.Equal(t, len(now), len(was)+2*30)

	addLogs(t, "z", 330)
	tenfold := planned(t, r)
	testkit.Equal(t, tenfold.SplitSize, 2*before.SplitSize)
	testkit.Equal(t, tenfold.Spec.Steps[1].Reducers, 32)
}
