package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/sheaf-mr/sheaf/internal/client/plan/graph"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/split"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// plannedBytes is the size of the input, as far as the plan may depend on it. In an incremental job it changes only once
// for each doubling, and the split size, the reducers and the pieces all change with it.
func (p *Planned) plannedBytes() int64 {
	if p.Spec.Incremental {
		return split.Round(p.Spec.InputBytes)
	}
	return p.Spec.InputBytes
}

// addStages cuts the inputs into splits, and lays out the stages that run the steps on them.
func (p *Planned) addStages(r Request, inputs []*input) error {
	spec := p.Spec
	p.SplitSize = cmp.Or(r.SplitSize, split.DefaultSize(p.plannedBytes()))
	plan, largest := &model.Plan{}, p.SplitSize
	for _, in := range inputs {
		in.splitter.Spread = r.SplitSize == 0 && (spec.Reading.WholeFiles || spec.Reading.FilePaths || in.Paths)
		in.splitter.Size = cmp.Or(r.SplitSize, p.splitSizeOf(in))
		largest = max(largest, in.splitter.Size)
		if err := p.addSplits(plan, in); err != nil {
			return err
		}
	}
	p.SplitSize = largest
	if err := p.setInput(plan); err != nil {
		return err
	}
	pieceSize := cmp.Or(r.SplitSize, split.MinSize)
	if spec.Incremental {
		spec.Stages = model.LayOutIncremental(spec.Steps, len(plan.Splits), pieceSize, p.plannedBytes()/p.SplitSize)
	} else {
		spec.Stages = model.LayOut(spec.Steps, len(plan.Splits), pieceSize)
	}
	return checkStages(spec.Stages)
}

// splitSizeOf returns an input's default split size.
func (p *Planned) splitSizeOf(in *input) int64 {
	// mostGrowth leaves even a small input a few splits.
	const mostGrowth = 4
	readers, size := p.graph.Readers(in.Input), p.SplitSize
	doesMore := func(s *graph.Step) bool {
		return s.RunsProgram || s.Lookup != nil || len(s.Grouping.GetAggregates()) == 0
	}
	switch {
	case slices.ContainsFunc(readers, func(s *graph.Step) bool { return s.KeysFor != nil }):
		// The right side of a hash join has a stage to itself, which should keep several cores busy.
		return split.DefaultSize(in.Bytes)
	case !p.Spec.Incremental && !slices.ContainsFunc(readers, doesMore):
		// Each map of an aggregate pays for all its keys, so it should read as much of its columns as a map of whole rows would.
		for share := in.ShareOf(p.graph.Used(in.Input)); share <= 0.5 && size < mostGrowth*p.SplitSize; share *= 2 {
			size *= 2
		}
	}
	return size
}

// addSplits appends an input's files and splits to the plan, and cuts from it the sample that a total order needs.
func (p *Planned) addSplits(plan *model.Plan, in *input) (err error) {
	readers := p.graph.Readers(in.Input)
	limit := maxSplits(readers)
	if int64(len(in.splits)) > limit {
		return fmt.Errorf("the input needs %s map tasks, and this job may have %s", humanize.Comma(int64(len(in.splits))), humanize.Comma(limit))
	}
	in.splitter.Stable = p.Spec.Incremental
	splits := in.splits
	if len(splits) == 0 {
		if splits, err = in.splitter.Splits(limit); err != nil {
			return err
		}
	}
	if p.Spec.Incremental {
		split.SetIDs(in.splitter.Files, splits)
	}
	if i := slices.IndexFunc(readers, func(s *graph.Step) bool { return s.Sampled() }); i >= 0 {
		sample, err := in.sample(readers[i].Reducers)
		if err != nil {
			return err
		}
		plan.Sample = shifted(sample, len(plan.Files))
	}
	p.graph.SetSplits(in.Input, len(plan.Splits), len(splits))
	p.Spec.Inputs = append(p.Spec.Inputs, in.summary(len(plan.Splits)))
	for _, s := range splits {
		plan.Splits = append(plan.Splits, shifted(s, len(plan.Files)))
	}
	plan.Files = append(plan.Files, in.splitter.Files...)
	return nil
}

// sample returns what the sample task of a step with so many reducers reads.
func (in *input) sample(reducers int32) (*model.Split, error) {
	if in.excerpt != nil {
		return &model.Split{Pieces: in.excerpt.pieces}, nil
	}
	sample, err := in.splitter.Sample(in.size(), int64(reducers))
	if err == nil {
		in.markSampled(sample.Pieces)
	}
	return sample, err
}

// markSampled lets a table that can be cut only now and then give each short piece its share of rows.
func (in *input) markSampled(pieces []*model.Piece) {
	for _, piece := range pieces {
		piece.Sampled = in.Rows && piece.Length != in.splitter.Files[piece.File].Size
	}
}

// shifted returns a split of one input's files as a split of the plan's, in which so many come before them.
func shifted(s *model.Split, before int) *model.Split {
	if before == 0 {
		return s
	}
	moved := &model.Split{Id: s.Id}
	for _, piece := range s.Pieces {
		moved.Pieces = append(moved.Pieces,
			&model.Piece{File: piece.File + int32(before), Offset: piece.Offset, Length: piece.Length, Sampled: piece.Sampled})
	}
	return moved
}

// maxSplits is how many splits an input may have, given the steps that read it. It refuses early what checkStages would.
func maxSplits(readers []*graph.Step) int64 {
	limit := int64(model.MaxTasks)
	for _, step := range readers {
		if step.Reducers == 0 {
			return model.MaxReducers // Each writes a part, and past five digits the names would not sort.
		}
		left := int64(model.MaxTasks)
		for _, stage := range model.LayOut([]*model.Step{{Reducers: step.Reducers, TotalOrder: step.TotalOrder}}, 0, 0) {
			left -= int64(stage.Tasks)
		}
		limit = min(limit, left)
	}
	return limit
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

// orderSources sees to it that the sources of rows sort in input order.
func (p *Planned) orderSources(inputs []*input) {
	var files []*model.File
	for _, in := range inputs {
		if p.graph.AddsSource(in.Input) {
			files = append(files, in.splitter.Files...)
		}
	}
	format.OrderSources(files, p.Spec.Incremental)
}
