package model

import (
	"fmt"
	"slices"
	"strconv"
)

const (
	// maxPieces bounds the tasks that a small result costs the step after it.
	maxPieces = 256
	// A stage's tasks keep a sample of about stageSample between them.
	stageSample, minTaskSample = 1 << 20, 4 << 10
)

// LayOut returns the stages that run the steps, given how many splits the plan has. A step that reads another gets about
// that many map tasks too, however few reducers the other had. No stage depends on a later step, other than on whether one reads it.
func LayOut(steps []*Step, splits int, pieceSize int64) []*Stage {
	return layOut(steps, splits, func(end *Stage) *StepOutput {
		return newStepOutput(int32(splits)/end.Tasks, pieceSize, end.Tasks)
	})
}

// LayOutIncremental is LayOut for a job whose tasks must write the same files when a split is added. So they go by
// fullSplits, which is how many splits the input's rounded size would fill, and never by the number of maps.
func LayOutIncremental(steps []*Step, splits int, pieceSize, fullSplits int64) []*Stage {
	// Files are seldom packed, so there are more maps than full splits. Nor may the pieces be too many to make a part of each.
	const mapsPerFullSplit, fewestMaps, mostPieces = 4, 64, 1 << 16
	full := int32(min(fullSplits, mostPieces))
	return layOut(steps, splits, func(end *Stage) *StepOutput {
		if end.Kind == Stage_KIND_MAP {
			return newStepOutput(1, pieceSize, max(mapsPerFullSplit*full, fewestMaps))
		}
		return newStepOutput(full/end.Tasks, pieceSize, end.Tasks)
	})
}

// newStepOutput is for a stage of so many tasks.
func newStepOutput(pieces int32, pieceSize int64, tasks int32) *StepOutput {
	return &StepOutput{Pieces: min(max(pieces, 1), maxPieces), PieceSize: pieceSize, SampleSize: max(stageSample/tasks, minTaskSample)}
}

// layOut calls outputOf with the last stage of each step that others read.
func layOut(steps []*Step, splits int, outputOf func(end *Stage) *StepOutput) []*Stage {
	l := layout{steps: steps, splits: int32(splits)}
	var published []int32
	for i, step := range steps {
		last := l.addStep(i)
		l.ends = append(l.ends, last)
		end := l.stages[last]
		switch {
		case publishes(steps, i):
			end.WritesParts = true
			published = append(published, last)
		case step.Describing != nil || step.KeysFor != nil:
			end.StepOutput = outputOf(end)
			end.StepOutput.Pieces = 1
		default:
			end.StepOutput = outputOf(end)
		}
	}
	l.add("commit", Stage_KIND_COMMIT, 0, 1, published...)
	l.add("cleanup", Stage_KIND_CLEANUP, 0, 1)
	return l.stages
}

type layout struct {
	steps  []*Step
	splits int32
	stages []*Stage
	// ends holds the last stage of each step so far.
	ends []int32
}

func (l *layout) add(name string, kind Stage_Kind, step int, tasks int32, reads ...int32) int32 {
	if step > 0 {
		name += strconv.Itoa(step + 1)
	}
	l.stages = append(l.stages, &Stage{Name: name, Kind: kind, Step: int32(step), Tasks: tasks, Reads: reads})
	return int32(len(l.stages) - 1)
}

// addStep returns the step's last stage. Each stage reads the bounds of a total order first, and learnt columns last.
func (l *layout) addStep(index int) int32 {
	step := l.steps[index]
	var maps int32
	var data, columns []int32
	for _, source := range step.sources(int32(index), l.splits) {
		if source.Step == 0 {
			maps += source.Splits
			continue
		}
		from := l.ends[source.Step-1]
		maps += source.tasks(l.stages[from])
		if !slices.Contains(data, from) {
			data = append(data, from)
		}
	}
	if step.Lookup != nil {
		data = append(data, l.ends[step.Lookup.Step-1])
	}
	if step.ColumnsFrom > 0 {
		columns = []int32{l.ends[step.ColumnsFrom-1]}
	}
	reads := slices.Concat(data, columns)
	if step.Sampled() {
		sample := l.add("sample", Stage_KIND_SAMPLE, index, 1, reads...)
		reads = append([]int32{sample}, reads...)
	}
	last := l.add("map", Stage_KIND_MAP, index, maps, reads...)
	if step.Reducers > 0 {
		last = l.add("reduce", Stage_KIND_REDUCE, index, step.Reducers, append([]int32{last}, columns...)...)
	}
	return last
}

// EndsStep reports whether the stage's tasks write a step's result: the job's parts, or a later step's input.
func (s *Stage) EndsStep() bool { return s.WritesParts || s.StepOutput != nil }

// RunsCode reports whether a child runs the tasks of this kind. The worker itself runs any other.
func (k Stage_Kind) RunsCode() bool { return k == Stage_KIND_SAMPLE || k.MapsOrReduces() }

// MapsOrReduces tells the stages that users know of from those that only serve them.
func (k Stage_Kind) MapsOrReduces() bool { return k == Stage_KIND_MAP || k == Stage_KIND_REDUCE }

// StepOf says which step a stage belongs to, as in "2 of 3 (rank)". It is "" if the job has only one.
func (s *Spec) StepOf(stage *Stage) string {
	if stage.Step < 0 || int(stage.Step) >= len(s.StepNames) || !stage.Kind.RunsCode() {
		return ""
	}
	return fmt.Sprintf("%d of %d (%s)", stage.Step+1, len(s.StepNames), s.StepNames[stage.Step])
}

// CodeStages counts the stages before the commit.
func (s *Spec) CodeStages() (n int) {
	for n < len(s.Stages) && s.Stages[n].Kind.RunsCode() {
		n++
	}
	return n
}
