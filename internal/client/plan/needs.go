package plan

import (
	"errors"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/system/machine"
)

// addNeeds gives the stages what the request, its steps and a Python job's functions need. Where several speak of one
// stage, the most counts. All of it goes into the policy, and so into no fingerprint.
func (p *Planned) addNeeds(r Request) error {
	spec := p.Spec
	if r.IgnoreNeeds {
		return nil
	}
	for i, step := range r.Steps {
		isOwn := func(stage *model.Stage) bool { return p.graph.Steps[stage.Step].Origin == i }
		if err := raiseNeeds(spec, step.Needs, isOwn); err != nil {
			return errorAt(step.Position, err)
		}
	}
	if p.python != nil {
		for _, stage := range spec.Stages {
			isOwn := func(other *model.Stage) bool { return other == stage }
			if err := raiseNeeds(spec, p.python.built.NeedsOf(stage), isOwn); err != nil {
				return err
			}
		}
	}
	return RaiseNeeds(spec, r.Needs)
}

// RaiseNeeds makes a whole job need at least this much.
func RaiseNeeds(spec *model.Spec, needs *model.Resources) error {
	return raiseNeeds(spec, needs, func(*model.Stage) bool { return true })
}

// raiseNeeds does so for some of the stages. Amounts are taken to be for the user's code, if these stages have any.
// Sheaf's own stages then need only the labels, which may say where the data can be reached.
func raiseNeeds(spec *model.Spec, needs *model.Resources, chosen func(*model.Stage) bool) error {
	if needs.IsZero() {
		return nil
	}
	var users, own []int32
	for i, stage := range spec.Stages {
		switch {
		case !stage.Kind.RunsCode() || !chosen(stage):
		case runsUsersCode(spec.Steps[stage.Step], stage.Kind):
			users = append(users, int32(i))
		default:
			own = append(own, int32(i))
		}
	}
	if needs.Gpus > 0 && len(users) == 0 {
		return errors.New("only your own code can use a GPU, and here there is none: leave gpu= out of the needs")
	}
	for _, i := range users {
		if _, set := spec.Steps[spec.Stages[i].Step].Env[machine.GPUVariable]; set && needs.Gpus > 0 {
			return fmt.Errorf("a task that needs a GPU gets its own in %s, so leave that out of --env", machine.GPUVariable)
		}
		raiseStageNeeds(spec, i, needs)
	}
	if len(users) > 0 {
		needs = &model.Resources{Labels: needs.Labels}
	}
	for _, i := range own {
		raiseStageNeeds(spec, i, needs)
	}
	return nil
}

func raiseStageNeeds(spec *model.Spec, stage int32, needs *model.Resources) {
	if needs.IsZero() {
		return
	}
	if spec.Policy.StageNeeds == nil {
		spec.Policy.StageNeeds = map[int32]*model.Resources{}
	}
	spec.Policy.StageNeeds[stage] = needs.Max(spec.NeedsOf(stage))
}

// runsUsersCode reports whether a step's map or reduce runs anything but Sheaf's own operations. A sample runs the map.
func runsUsersCode(step *model.Step, kind model.Stage_Kind) bool {
	if kind == model.Stage_KIND_REDUCE {
		return step.Reducer != "" || step.Python.GetReduce() != nil || step.Binary != "" && step.Grouping == nil
	}
	return step.Mapper+step.Combiner+step.Binary != "" || len(step.InputMappers) > 0 || step.Python.GetMap() != nil
}
