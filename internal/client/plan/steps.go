package plan

import (
	"cmp"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/model"
)

func tooManySteps(n int) error {
	return fmt.Errorf("the job has %d steps, and the limit is %d", n, MaxSteps)
}

// addSteps gives the spec each step of each program.
func (p *Planned) addSteps(r Request, programs []stepProgram) error {
	spec := p.Spec
	spec.Name = shortName(cmp.Or(r.Name, programs[0].Name))
	var names []string
	for i, origin := range r.Steps {
		found := programs[i]
		steps := found.Expand(found.settings(origin))
		if len(steps) == 0 {
			return errorAt(origin.Position, fmt.Errorf("%s has no steps", found.Name))
		}
		for k, step := range steps {
			var asked *int
			if k == len(steps)-1 {
				asked = origin.Reducers
			}
			// How much a later step will read is not known yet, so the size of the job's input stands in for it.
			if err := chooseReducers(step, asked, found.Name, found.Steps[k], spec.InputBytes); err != nil {
				return errorAt(origin.Position, err)
			}
			spec.Steps = append(spec.Steps, step)
			p.origins = append(p.origins, origin)
			names = append(names, shortName(cmp.Or(origin.Name, found.Name)))
		}
	}
	if len(spec.Steps) > MaxSteps {
		return tooManySteps(len(spec.Steps))
	}
	if len(names) > 1 {
		spec.StepNames = names
	}
	return nil
}

const bytesPerReducer = 128 << 20

func (s Step) checkReducers() error {
	switch {
	case s.Reducers == nil:
		return nil
	case *s.Reducers < 0 || *s.Reducers > model.MaxReducers:
		return fmt.Errorf("--reducers is %d, and must be from 0 to %d", *s.Reducers, model.MaxReducers)
	case *s.Reducers == 0 && reduceFlag(s.Settings) != "":
		return fmt.Errorf("--reducers 0 runs the map alone, so it cannot go with %s", reduceFlag(s.Settings))
	}
	return nil
}

// reduceFlag names a flag that was given and means nothing without a reduce stage, if there is one.
func reduceFlag(step *model.Step) string {
	switch {
	case step.Reducer != "":
		return "--reducer"
	case step.Combiner != "":
		return "--combiner"
	case step.Aggregate != "":
		return "--aggregate"
	case step.Key != "":
		return "--key"
	case step.ThenBy != "":
		return "--then-by"
	case step.TotalOrder:
		return "--total-order"
	}
	return ""
}

// chooseReducers lets the user choose, or else the program, or else the size of the input.
func chooseReducers(step *model.Step, asked *int, program string, shape *model.StepShape, inputBytes int64) error {
	step.TotalOrder = step.TotalOrder || shape.TotalOrder
	switch {
	case asked != nil && *asked == 0 && step.TotalOrder:
		return fmt.Errorf("--reducers 0 runs the map alone, but %s needs a reduce stage to sort its output", program)
	case asked != nil:
		step.Reducers = int32(*asked)
	case shape.MapOnly && reduceFlag(step) == "":
		step.Reducers = 0
	case shape.Reducers > 0:
		step.Reducers = shape.Reducers
	default:
		fewest := int64(1)
		if step.Reducer != "" {
			// A reducer that needs to see every key should go wrong on a small test, not first on the real input.
			fewest = 2
		}
		step.Reducers = int32(min(max((inputBytes+bytesPerReducer/2)/bytesPerReducer, fewest), model.MaxReducers))
	}
	return nil
}

// maxSplits is how many map tasks a job's first step may have.
func maxSplits(step *model.Step) int64 {
	if step.Reducers == 0 {
		return model.MaxReducers // Each writes a part, and past five digits the names would not sort.
	}
	left := int64(model.MaxTasks)
	for _, stage := range model.LayOut([]*model.Step{step}, 0, 0) {
		left -= int64(stage.Tasks)
	}
	return left
}

// checkStages refuses steps that are within the limits one by one, but not together.
func checkStages(stages []*model.Stage) error {
	var tasks int64
	for _, stage := range stages {
		tasks += int64(stage.Tasks)
		if tasks > model.MaxTasks || stage.WritesParts && stage.Tasks > model.MaxReducers {
			return fmt.Errorf("with %s, the job would have more than %d tasks or %d parts: raise --split-size, or ask for fewer reducers",
				stage.Name, model.MaxTasks, model.MaxReducers)
		}
	}
	return nil
}
