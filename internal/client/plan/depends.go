package plan

import (
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Both views of a stage start from the whole spec, and take out what is known not to matter. So a field that is added
// to the spec counts until someone says here that it does not.

// basis is all that can alter a stage's result. It includes the basis of every stage before it.
func basis(spec *model.Spec, index int) *model.Spec {
	b := spec.Identity()
	stage := b.Stages[index]
	b.Name, b.StepNames, b.Platform = "", nil, "" // They follow from steps, perhaps from later ones.
	b.Plan = ""                                   // Splits stands for it, once the caller has found the contents to be the same.
	b.Stages, b.Steps = b.Stages[:index+1], b.Steps[:stage.Step+1]
	if stage.Kind != model.Stage_KIND_REDUCE {
		hideReducer(b.Steps[stage.Step])
	}
	if !stage.WritesParts {
		b.Writing = nil
	}
	return b
}

// layout is the basis without what a user can vouch for. It decides what each task reads, and how its file is
// partitioned, ordered and stored, in which old and new tasks must agree.
func layout(spec *model.Spec, index int) *model.Spec {
	l := basis(spec, index)
	l.Memory, l.MaxRecord, l.Reading = 0, 0, nil
	for _, stage := range l.Stages {
		stage.Bundle, stage.Outside, stage.Variables = "", "", nil
	}
	for _, step := range l.Steps {
		step.Mapper, step.Combiner, step.Params, step.Env, step.OkExits = "", "", nil, nil, nil
		hideReducer(step)
		clear(step.InputMappers)
		if step.Binary != "" {
			step.Binary = "any"
		}
	}
	return l
}

// hideReducer leaves of a reducer only what a map depends on: that having one changes how keys are partitioned.
func hideReducer(step *model.Step) {
	if step.PartitionsByFirstWord() {
		step.Reducer = "any"
	} else {
		step.Reducer = ""
	}
}

// alike counts the first stages that look the same in both specs.
func alike(was, now *model.Spec, view func(*model.Spec, int) *model.Spec) (n int) {
	for n < min(computing(was), computing(now)) && proto.Equal(view(was, n), view(now, n)) {
		n++
	}
	return n
}

// computing counts the stages before the commit.
func computing(spec *model.Spec) (n int) {
	for n < len(spec.Stages) && spec.Stages[n].Kind != model.Stage_KIND_COMMIT {
		n++
	}
	return n
}
