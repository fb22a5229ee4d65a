package plan

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// resultKey and layoutKey both start from the whole spec, and take out what is known not to matter. So a field that is added
// to the spec counts until someone says here that it does not.

// resultKey returns the parts of a spec that can alter a stage's result, given what the stage reads.
func resultKey(spec *model.Spec, index int) *model.Spec {
	key := spec.Identity()
	stage := key.Stages[index]
	step := key.Steps[stage.Step]
	stage.Fingerprints = nil
	key.Name, key.StepNames, key.Platform = "", nil, "" // They follow from steps, perhaps from other ones.
	key.Plan = ""                                       // Splits stands for it, once the caller has found the contents to be the same.
	if stage.WritesParts || step.Partitions() {
		step.Output = key.OutputOf(int32(index))
	} else {
		step.Output = nil
	}
	key.Stages, key.Steps, key.Writing = []*model.Stage{stage}, []*model.Step{step}, nil
	if stage.Kind != model.Stage_KIND_REDUCE {
		hideReducersResult(step)
		hideReducer(step)
	}
	clear(step.RequiredColumns) // Their texts are for messages, and may have line numbers.
	if stage.Code != "" && step.Python != nil {
		stage.Bundle, step.Python.Env = "", nil // Code has all of them that the stage can reach.
	}
	for _, source := range step.Sources {
		if source.Rows != nil {
			source.Rows.NeedsUtf8 = false // It only fails a task sooner than the part's writer would.
		}
	}
	return key
}

// layoutKey is resultKey without the code and settings whose change a user may accept with --keep-finished. What is
// left decides what each task reads and how its file is partitioned, ordered and stored. Old and new tasks must agree in that.
func layoutKey(spec *model.Spec, index int) *model.Spec {
	key := resultKey(spec, index)
	key.Memory, key.MaxRecord, key.Reading = 0, 0, nil
	for _, stage := range key.Stages {
		stage.Bundle, stage.Code, stage.Outside, stage.Variables = "", "", "", nil
	}
	for _, step := range key.Steps {
		step.Mapper, step.Combiner = "", ""
		step.Params, step.Env, step.OkExits = nil, nil, nil
		hideReducer(step)
		clear(step.InputMappers)
		if step.Binary != "" {
			step.Binary = "any"
		}
		if step.Python != nil {
			step.Python.File, step.Python.Job, step.Python.Digest = "", "", ""
		}
	}
	return key
}

// hideReducer removes the reducer's text. A map depends only on whether a reducer changes how its keys are partitioned.
func hideReducer(step *model.Step) {
	if step.PartitionsByFirstWord() {
		step.Reducer = "any"
	} else {
		step.Reducer = ""
	}
}

// hideReducersResult removes what becomes of a reducer's lines.
func hideReducersResult(step *model.Step) {
	if step.Reducer != "" {
		step.OutputColumns, step.WritesRows = nil, false
	}
}

// A stageSet says for each stage before the check and the commit whether it is a member.
type stageSet []bool

func (s stageSet) hasAll(stages []int32) bool {
	return !slices.ContainsFunc(stages, func(stage int32) bool { return !s[stage] })
}

// sameStages returns the stages that have the same place and key in both specs, and read only such stages.
func sameStages(was, now *model.Spec, key func(*model.Spec, int) *model.Spec) stageSet {
	same := make(stageSet, computeStages(now))
	for i := range min(computeStages(was), len(same)) {
		same[i] = same.hasAll(now.Stages[i].Reads) && proto.Equal(key(was, i), key(now, i))
	}
	return same
}

// computeStages counts the stages before the check and the commit.
func computeStages(spec *model.Spec) (n int) {
	for n < len(spec.Stages) && spec.Stages[n].Kind.RunsCode() {
		n++
	}
	return n
}
