package graph

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/engine/split"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// CheckReducers refuses a number of reducers, which may be nil, that no program could honour with these settings.
func CheckReducers(asked *int, settings *model.Step) error {
	switch {
	case asked == nil:
		return nil
	case *asked < 0 || *asked > model.MaxReducers:
		return fmt.Errorf("--reducers is %d, and must be from 0 to %d", *asked, model.MaxReducers)
	case *asked == 0 && reduceFlag(settings) != "":
		return fmt.Errorf("--reducers 0 runs the map alone, so it cannot go with %s", reduceFlag(settings))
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
	case step.Top > 0:
		return "--top"
	case step.Key != "":
		return "--key"
	case step.ThenBy != "":
		return "--then-by"
	case step.TotalOrder:
		return "--total-order"
	}
	return ""
}

// chooseReducers lets the user choose, or else the program, or else the size of the input. shape may be nil.
func (b *Builder) chooseReducers(s *Step, asked *int, shape *model.StepShape) error {
	s.TotalOrder = s.TotalOrder || shape.GetTotalOrder()
	switch {
	case asked != nil && *asked == 0 && s.TotalOrder:
		return fmt.Errorf("--reducers 0 runs the map alone, but %s needs a reduce stage to sort its output", s.Name)
	case asked != nil && *asked == 0 && s.Grouping != nil:
		return fmt.Errorf("--reducers 0 runs the map alone, but the %s needs a reduce stage", s.Name)
	case s.hasOneGroup():
		if asked != nil && *asked > 1 {
			b.warnf("with no --key all records are one group, so there is one part, and not the %d of --reducers", *asked)
		}
		s.Reducers = 1
	case asked != nil:
		s.Reducers = int32(*asked)
	case shape.GetMapOnly() && reduceFlag(s.Step) == "":
		s.Reducers = 0
	case shape.GetReducers() > 0:
		s.Reducers = shape.Reducers
	default:
		fewest := int64(1)
		if s.Reducer != "" {
			// A reducer that needs to see every key should go wrong on a small test, not first on the real input.
			fewest = 2
		}
		s.Reducers = b.reducersForInput(fewest)
	}
	return nil
}

func (b *Builder) reducersForInput(fewest int64) int32 {
	bytesPerReducer := split.LargeSize(b.InputBytes)
	return int32(min(max((b.InputBytes+bytesPerReducer/2)/bytesPerReducer, fewest), model.MaxReducers))
}

func (s *Step) hasOneGroup() bool {
	if s.Grouping != nil {
		return len(s.Grouping.Key) == 0 && !s.Grouping.WholeRow
	}
	return s.Top > 0 && s.Key == ""
}
