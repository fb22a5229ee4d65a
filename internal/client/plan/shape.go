package plan

import (
	"errors"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const bytesPerReducer = 128 << 20

// checkFlags refuses what no program could honour. The program itself judges the rest.
func checkFlags(r Request) error {
	steps := r.steps()
	switch {
	case !r.HasInput():
		return errors.New("no input: name one with -i")
	case min(r.SplitSize, r.Memory, r.MaxRecord, int64(r.Policy.GetMaxAttempts())) < 0:
		return errors.New("--split-size, --memory, --max-record and --max-attempts cannot be negative")
	case len(steps) > MaxSteps:
		return tooManySteps(len(steps))
	}
	for _, step := range steps {
		if err := step.blame(step.check()); err != nil {
			return err
		}
	}
	return nil
}

func (s Step) check() error {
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

// settleReducers lets the user choose, or else the program, or else the size of the input.
func settleReducers(step *model.Step, asked *int, program string, shape *model.StepShape, inputBytes int64) error {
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
