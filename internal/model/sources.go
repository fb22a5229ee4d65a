package model

import (
	"math"
	"slices"

	"google.golang.org/protobuf/proto"
)

// sources returns what the step with this index reads. splits is used only if that is all of the input.
func (s *Step) sources(index, splits int32) []*Source {
	switch {
	case len(s.GetSources()) > 0:
		return s.Sources
	case index == 0:
		return []*Source{{Splits: splits}}
	}
	return []*Source{{Step: index}}
}

// SourcesOf lists what a map or a sample reads.
func (s *Spec) SourcesOf(stage *Stage) []*Source {
	return s.Steps[stage.Step].sources(stage.Step, stage.Tasks)
}

// tasks counts the map tasks that it takes to read what a stage leaves for later steps.
func (s *Source) tasks(from *Stage) int32 {
	if s.Whole {
		return from.Tasks
	}
	return from.Tasks * from.StepOutput.GetPieces()
}

// A TaskSource is the share of one of a step's sources that a map task reads. A sample task reads all of its step's one source.
type TaskSource struct {
	*Source
	// Index counts the step's sources, and Task the tasks that read this one.
	Index int
	Task  int32
}

// Split is an index into Plan.splits, if the source is the job's input.
func (t TaskSource) Split() int32 { return t.FirstSplit + t.Task }

// SourceOf says what a map or sample task reads.
func (s *Spec) SourceOf(stage, task int32) TaskSource {
	reader := s.Stages[stage]
	sources := s.SourcesOf(reader)
	last := len(sources) - 1
	for i, source := range sources[:last] {
		tasks := source.Splits
		if source.Step > 0 {
			tasks = source.tasks(s.Stages[s.EndOf(reader, source.Step)])
		}
		if task < tasks {
			return TaskSource{source, i, task}
		}
		task -= tasks
	}
	return TaskSource{sources[last], last, task}
}

// EndOf returns the stage from which reader gets the result of a step, which counts from 1.
func (s *Spec) EndOf(reader *Stage, step int32) int32 {
	return reader.Reads[slices.IndexFunc(reader.Reads, func(read int32) bool { return s.Stages[read].Step == step-1 })]
}

// ReadsInput reports whether any of the stage's tasks read splits of the plan.
func (s *Spec) ReadsInput(stage *Stage) bool {
	return (stage.Kind == Stage_KIND_SAMPLE || stage.Kind == Stage_KIND_MAP) &&
		slices.ContainsFunc(s.SourcesOf(stage), func(source *Source) bool { return source.Step == 0 })
}

// TaskReadsInput reports whether a task reads a split of the plan, rather than what an earlier stage wrote.
func (s *Spec) TaskReadsInput(stage, task int32) bool {
	return s.ReadsInput(s.Stages[stage]) && s.SourceOf(stage, task).Step == 0
}

// EarlierReaders says whether earlier steps read a source too. A record that cannot be read is listed only by the first.
type EarlierReaders struct {
	// Alike says that one of them also selects and converts the same columns, and so fails on the same rows.
	Any, Alike bool
}

// EarlierReadersOf looks at the steps before a stage's own. One that only describes lists nothing.
func (s *Spec) EarlierReadersOf(stage *Stage, own *Source) (earlier EarlierReaders) {
	for index, step := range s.Steps[:stage.Step] {
		for _, other := range step.sources(int32(index), own.Splits) {
			if step.Describing == nil && other.Step == own.Step && other.FirstSplit == own.FirstSplit && other.Splits == own.Splits {
				earlier.Any, earlier.Alike = true, earlier.Alike || proto.Equal(other.Rows, own.Rows)
			}
		}
	}
	return earlier
}

// AllPieces stands for all the partitions of a step's output but the last, which is its sample.
const AllPieces = math.MaxInt32

// A StageInput is one partition of the files of an earlier stage's tasks in the half-open range [From, To).
type StageInput struct {
	Stage, From, To, Partition int32
	Role                       Role
}

// A Role says what a task reads an earlier stage's files for.
type Role int

// The roles.
const (
	Data Role = iota
	// Bounds is the one file of a sample stage.
	Bounds
	// LearntColumns is the one file of a describing step.
	LearntColumns
	// LookupTable is all the files of the right side of a hash join.
	LookupTable
)

// InputsOf lists what a task reads of earlier stages: the bounds of a total order, its data, a hash join's table, and learnt columns,
// as far as it has each. A child numbers these files in this order.
func (s *Spec) InputsOf(stage, task int32) (inputs []StageInput) {
	reader := s.Stages[stage]
	for _, read := range reader.Reads {
		from := s.Stages[read]
		input := StageInput{Stage: read, To: from.Tasks}
		switch pieces := from.StepOutput.GetPieces(); {
		case from.Kind == Stage_KIND_SAMPLE:
			input.Role = Bounds
		case pieces > 0 && s.Steps[from.Step].Describing != nil:
			input.Role = LearntColumns
		case pieces > 0 && s.Steps[from.Step].KeysFor != nil:
			input.Role = LookupTable
		case reader.Kind == Stage_KIND_REDUCE:
			input.Partition = task
		case pieces > 0 && reader.Kind == Stage_KIND_SAMPLE:
			input.Partition = pieces
		case pieces > 0:
			source := s.SourceOf(stage, task)
			if source.Step != from.Step+1 {
				continue // Other tasks of the stage read that one.
			}
			input.From, input.Partition = source.Task/pieces, source.Task%pieces
			if source.Whole {
				input.From, input.Partition = source.Task, AllPieces
			}
			input.To = input.From + 1
		}
		inputs = append(inputs, input)
	}
	return inputs
}

// DataOf returns the data that a task reads of an earlier stage, and the index of its first file. It must have some.
func (s *Spec) DataOf(stage, task int32) (input StageInput, first int32) {
	inputs := s.InputsOf(stage, task)
	if inputs[0].Role == Bounds {
		return inputs[1], 1
	}
	return inputs[0], 0
}

// LookupOf returns the right side of a task's hash join, and the index of its first file. Its To is 0 if there is none.
func (s *Spec) LookupOf(stage, task int32) (_ StageInput, first int32) {
	for _, input := range s.InputsOf(stage, task) {
		if input.Role == LookupTable {
			return input, first
		}
		first += input.To - input.From
	}
	return StageInput{}, 0
}
