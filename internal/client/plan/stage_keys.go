package plan

import (
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// resultKey and layoutKey both start from the whole spec, and take out what is known not to matter. So a field that is added
// to the spec counts until someone says here that it does not.

// resultKey returns the parts of a spec that can alter a stage's result, including those of every stage before it.
func resultKey(spec *model.Spec, index int) *model.Spec {
	key := spec.Identity()
	stage := key.Stages[index]
	key.Name, key.StepNames, key.Platform = "", nil, "" // They follow from steps, perhaps from later ones.
	key.Plan = ""                                       // Splits stands for it, once the caller has found the contents to be the same.
	key.Stages = key.Stages[:index+1]
	key.Steps = key.Steps[:stage.Step+1]
	if stage.Kind != model.Stage_KIND_REDUCE {
		hideReducersResult(key.Steps[stage.Step])
		hideReducer(key.Steps[stage.Step])
	}
	for _, step := range key.Steps {
		step.Uncut = false // The stage's StepOutput stands for it.
		for _, source := range step.Sources {
			if source.Rows != nil {
				source.Rows.NeedsUtf8 = false // It only fails a task sooner than the part's writer would.
			}
		}
	}
	if !stage.WritesParts {
		key.Writing = nil
	}
	return key
}

// layoutKey is resultKey without the code and settings whose change a user may accept with --keep-finished. What is
// left decides what each task reads and how its file is partitioned, ordered and stored. Old and new tasks must agree in that.
func layoutKey(spec *model.Spec, index int) *model.Spec {
	key := resultKey(spec, index)
	key.Memory, key.MaxRecord, key.Reading = 0, 0, nil
	for _, stage := range key.Stages {
		stage.Bundle, stage.Outside, stage.Variables = "", "", nil
	}
	for _, step := range key.Steps {
		step.Mapper, step.Combiner = "", ""
		step.Params, step.Env, step.OkExits = nil, nil, nil
		hideReducer(step)
		clear(step.InputMappers)
		if step.Binary != "" {
			step.Binary = "any"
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

// commonPrefix counts the first stages that have the same key in both specs.
func commonPrefix(was, now *model.Spec, key func(*model.Spec, int) *model.Spec) (n int) {
	for n < min(computeStages(was), computeStages(now)) && proto.Equal(key(was, n), key(now, n)) {
		n++
	}
	return n
}

// computeStages counts the stages before the check and the commit.
func computeStages(spec *model.Spec) (n int) {
	for n < len(spec.Stages) && spec.Stages[n].Kind.RunsCode() {
		n++
	}
	return n
}
