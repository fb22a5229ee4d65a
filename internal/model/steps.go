package model

import "google.golang.org/protobuf/proto"

// Expand returns a step for each of the program's. The settings that concern order go to the last.
func (d *Description) Expand(settings *Step) (steps []*Step) {
	for i := range d.Steps {
		step := proto.CloneOf(settings)
		step.Index = int32(i)
		if i < len(d.Steps)-1 {
			step.Key, step.ThenBy, step.TotalOrder, step.Reducers = "", "", false, 0
		}
		if i > 0 {
			step.InputMappers = nil
		}
		steps = append(steps, step)
	}
	return steps
}

// GroupsRows reports whether the program itself asks for its rows to be grouped.
func (s *StepShape) GroupsRows() bool {
	return s.Key+s.ThenBy+s.Aggregate != "" || s.Top > 0 || s.ReducesRows
}

// Sampled reports whether the step needs a sample stage.
func (s *Step) Sampled() bool { return s.TotalOrder && s.Reducers > 1 }

// PartitionsByFirstWord reports whether only a key's first word chooses its part. A reducer such as awk takes that word
// for the key of a line that has no tab, so it must get all the lines that start with it. --key says what the key is.
func (s *Step) PartitionsByFirstWord() bool {
	return s.Reducer != "" && s.Key == "" && s.Grouping == nil && s.Reducers > 1
}

// Commands lists those that a stage of the step may run, some of them empty. It is nil if the stage runs no user's code.
func (s *Step) Commands(kind Stage_Kind) []string {
	switch kind {
	case Stage_KIND_SAMPLE:
		return append([]string{s.Mapper}, s.InputMappers...)
	case Stage_KIND_MAP:
		return append([]string{s.Mapper, s.Combiner}, s.InputMappers...)
	case Stage_KIND_REDUCE:
		return []string{s.Reducer}
	}
	return nil
}
