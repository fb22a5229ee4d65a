package model

import (
	"fmt"
	"strconv"

	"google.golang.org/protobuf/proto"
)

// maxPieces bounds the tasks that a small result costs the step after it.
const maxPieces = 256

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

// Sampled reports whether the step needs a sample stage.
func (s *Step) Sampled() bool { return s.TotalOrder && s.Reducers > 1 }

// PartitionsByFirstWord reports whether only a key's first word chooses its part. A reducer such as awk takes that word
// for the key of a line that has no tab, so it must get all the lines that start with it. --key says what the key is.
func (s *Step) PartitionsByFirstWord() bool {
	return s.Reducer != "" && s.Key == "" && s.Reducers > 1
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

// LayOut returns the stages that run the steps on so many splits. Each later step gets about as many map tasks as the
// first, however few reducers came before it. No stage depends on a later step, other than on there being one.
func LayOut(steps []*Step, splits int, pieceSize int64) (stages []*Stage) {
	add := func(name string, kind Stage_Kind, step int, tasks int32, reads ...int32) int32 {
		if step > 0 {
			name += strconv.Itoa(step + 1)
		}
		stages = append(stages, &Stage{Name: name, Kind: kind, Step: int32(step), Tasks: tasks, Reads: reads})
		return int32(len(stages) - 1)
	}
	maps := int32(splits)
	var before []int32 // the last stage of the step before, if there is one
	for i, step := range steps {
		reads := before
		if step.Sampled() {
			sample := add("sample", Stage_KIND_SAMPLE, i, 1, before...)
			reads = append([]int32{sample}, before...)
		}
		last := add("map", Stage_KIND_MAP, i, maps, reads...)
		if step.Reducers > 0 {
			last = add("reduce", Stage_KIND_REDUCE, i, step.Reducers, last)
		}
		end := stages[last]
		end.WritesParts = i == len(steps)-1
		if !end.WritesParts {
			end.StepOutput = &StepOutput{Pieces: min(max(int32(splits)/end.Tasks, 1), maxPieces), PieceSize: pieceSize}
			maps = end.Tasks * end.StepOutput.Pieces
		}
		before = []int32{last}
	}
	add("commit", Stage_KIND_COMMIT, 0, 1, before...)
	add("cleanup", Stage_KIND_CLEANUP, 0, 1)
	return stages
}

// A StageInput is one partition of the files of an earlier stage's tasks in the half-open range [From, To).
type StageInput struct{ Stage, From, To, Partition int32 }

// InputsOf lists what a task reads of earlier stages: the bounds of a total order, if any, and then its data. A child
// numbers these files in this order.
func (s *Spec) InputsOf(stage, task int32) (inputs []StageInput) {
	reader := s.Stages[stage]
	for _, read := range reader.Reads {
		input := StageInput{Stage: read, To: s.Stages[read].Tasks}
		switch pieces := s.Stages[read].StepOutput.GetPieces(); {
		case reader.Kind == Stage_KIND_REDUCE:
			input.Partition = task
		case pieces > 0 && reader.Kind == Stage_KIND_SAMPLE:
			input.Partition = pieces
		case pieces > 0:
			input.From, input.To, input.Partition = task/pieces, task/pieces+1, task%pieces
		}
		inputs = append(inputs, input)
	}
	return inputs
}

// ReadsInput reports whether the stage's tasks read splits of the plan, rather than what an earlier stage wrote.
func (s *Stage) ReadsInput() bool {
	return s.Step == 0 && (s.Kind == Stage_KIND_SAMPLE || s.Kind == Stage_KIND_MAP)
}

// EndsStep reports whether the stage's tasks write lines: the job's parts, or the next step's input.
func (s *Stage) EndsStep() bool { return s.WritesParts || s.StepOutput != nil }

// StepOf says which step a stage belongs to, as in "2 of 3 (rank)". It is "" if the job has only one.
func (s *Spec) StepOf(stage *Stage) string {
	if stage.Step < 0 || int(stage.Step) >= len(s.StepNames) || stage.Kind == Stage_KIND_COMMIT || stage.Kind == Stage_KIND_CLEANUP {
		return ""
	}
	return fmt.Sprintf("%d of %d (%s)", stage.Step+1, len(s.StepNames), s.StepNames[stage.Step])
}

// MapsOrReduces tells the stages that users know of from those that only serve them.
func (k Stage_Kind) MapsOrReduces() bool { return k == Stage_KIND_MAP || k == Stage_KIND_REDUCE }
