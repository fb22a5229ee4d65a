package task

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/engine/fold"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
)

func (a *Attempt) mapPieces(out *Output) error {
	out.skipsBlanks = a.work.Fold.Numeric()
	if a.aside != nil {
		return a.mapSettingAside(out, a.mapSource)
	}
	return a.mapSource(out)
}

func (a *Attempt) mapSource(out *Output) error {
	defer a.shapeOutput(out, a.Step().MapOutput)()
	if a.source().Step > 0 {
		return a.withSetupAndFlush(out, func() error { return a.mapStepOutput(out) })
	}
	for _, piece := range a.task.Pieces {
		a.meter.total.Add(piece.Length)
	}
	return a.withSetupAndFlush(out, func() error {
		for _, piece := range a.task.Pieces {
			if err := out.Or(a.mapPiece(piece, out)); err != nil || a.selected.Done() {
				return err
			}
		}
		if len(a.task.Pieces) > 1 {
			// What fails from here on, such as a combiner, has seen all the pieces.
			a.meter.setInput(fmt.Sprintf("%s and %d more before it", a.meter.progress().Input, len(a.task.Pieces)-1))
		}
		return nil
	})
}

func (a *Attempt) mapPiece(piece *model.Piece, out *Output) error {
	a.meter.setInput(piece.Describe(a.task.Files[piece.File]))
	defer func() { a.inputDigest = format.Chain(a.inputDigest, a.pieceDigest) }()
	if a.aside != nil && a.runsCommand(a.task.Files[piece.File].Mapper) && a.readsWholeFiles() {
		return a.aside.tryFile(piece, func() error { return a.readAndMap(piece, out) })
	}
	return a.readAndMap(piece, out)
}

func (a *Attempt) readAndMap(piece *model.Piece, out *Output) error {
	if a.task.Spec.Reading.GetSkipBadFiles() {
		return a.mapUnlessCorrupt(piece, out)
	}
	return a.read(piece, func(in *Piece) error { return a.runMap(in, out) })
}

// runMap runs the user's Map on an open piece, or for a replay on its selected records.
func (a *Attempt) runMap(in *Piece, out *Output) error {
	if a.selected != nil {
		// For an empty range Map runs once, on nothing. Otherwise it runs only on pieces with records in the range.
		empty := a.selected.Done()
		found, err := in.reader.Select(a.selected)
		if err != nil || !found && !empty {
			return err
		}
	}
	var err error
	if a.aside != nil {
		err = a.aside.mapPiece(in)
	} else {
		err = a.work.Map(in, out)
	}
	a.stats.RecordsIn += in.reader.Records()
	if rows, ok := in.reader.(*format.RowReader); ok {
		a.columnCheck.add(rows.Searches()...)
	}
	return err
}

func (a *Attempt) mapAndSort() (*model.Result, error) {
	feeder := &fold.Feeder{Op: a.work.Fold}
	layout := a.layout()
	rows, groupsRows := layout.(*rowLayout)
	config := a.shuffleConfig(int(a.Step().Reducers))
	config.Fold = a.work.Fold.InTable()
	config.OmitEmpty = true
	add := feeder.Add
	if groupsRows {
		defer a.columnCheck.add(rows.search)
		config.Fold = rows.Fold(func(k []byte) []byte { return feeder.Sorter.Folded(k) })
		add = func(k, v []byte) error {
			feeder.Sorter.Add(k, v)
			return feeder.Sorter.Err()
		}
	}
	switch limit := a.recordsKept(); {
	case a.work.Combine != nil:
		config.Combine = a.combine
	case limit > 0 && config.Fold.Bytes == nil:
		top := &topCombiner{layout: a.layout(), limit: limit, cutOffs: map[string][]byte{}}
		config.Combine = top.combine
		add = top.dropLosers(add)
	}
	out := a.packInto(layout, a.mayReadHeader(), add)
	var sorter *shuffle.Sorter
	var err error
	// A key may be partitioned long after it was emitted, so a failure goes to the sorter, and not to the current line.
	if config.Partition, err = a.partitioner(config.Partitions, func(err error) { sorter.Fail(err) }); err != nil {
		return nil, err
	}
	sorter = shuffle.NewSorter(config)
	defer sorter.Close()
	feeder.Sorter = sorter
	out.sinkErr = sorter.Err
	if groupsRows {
		out.batches = rows.packBatches(sorter)
	} else if layout == (pairs{}) {
		// Nothing need come between the user's code and the sorter.
		out.ints = sorter
		if !a.work.Fold.Numeric() {
			out.pairs = sorter
		}
	} else if a.work.Order.keyIsPrefix && !a.work.Fold.Numeric() && a.recordsKept() == 0 {
		out.prefixKey = &prefixKeyLines{sorter, a.work.Order.wholeLine}
	}

	if err := a.mapPieces(out); err != nil {
		return nil, err
	}
	if groupsRows {
		rows.flush(sorter)
	}
	result, err := a.writeShuffle(sorter, nil)
	if err != nil {
		return nil, err
	}
	if byFields, ok := layout.(interface{ checkedFields() *model.FieldCheck }); ok {
		result.FieldCheck = byFields.checkedFields()
	}
	return result, out.Rejected()
}

// combine runs while the map's layout may be in use further up the stack, so it has its own.
func (a *Attempt) combine(sorted *shuffle.Stream, emit func(k, v []byte)) error {
	in := a.newGroups(sorted)
	out := a.packInto(a.layout(), false, func(k, v []byte) error {
		if in.isOtherKey(k) {
			// The result would depend on which records happened to be combined.
			return errors.New("the combiner changed its key")
		}
		emit(k, v)
		return nil
	})
	return out.Or(in.or(a.work.Combine(in, out)))
}

// partitioner returns nil where the sorter's own, a hash of the whole key, is right.
func (a *Attempt) partitioner(partitions int, fail func(error)) (func(k []byte) int, error) {
	layout := a.layout()
	sampled := slices.ContainsFunc(a.Stage().Reads, func(stage int32) bool {
		return a.task.Spec.Stages[stage].Kind == model.Stage_KIND_SAMPLE
	})
	switch {
	case sampled:
		bounds, err := a.readBounds(partitions)
		if layout == (pairs{}) || a.work.Order.keyIsPrefix {
			return bounds.partition, err
		}
		return func(k []byte) int { return bounds.partition(layout.group(k)) }, err
	case a.work.Partition != nil:
		var key []byte
		return func(k []byte) int {
			defer func() {
				if err := Caught(recover(), nil); err != nil {
					fail(fmt.Errorf("%w, in the partitioner, at the key %s", err, Quote(key)))
				}
			}()
			key = layout.appendKey(key[:0], k, nil)
			n := a.work.Partition(key, partitions)
			if n < 0 || n >= partitions {
				fail(Permanent(fmt.Errorf("the partitioner chose %d for the key %s, but parts go from 0 to %d",
					n, Quote(key), partitions-1)))
				return 0
			}
			return n
		}, nil
	case a.Step().PartitionsByFirstWord():
		return func(k []byte) int {
			group := layout.group(k)
			start, end := firstWord(group)
			return shuffle.HashPartition(group[start:end], partitions)
		}, nil
	case layout == (pairs{}) || a.work.Order.keyIsPrefix:
		return nil, nil
	}
	return func(k []byte) int { return shuffle.HashPartition(layout.group(k), partitions) }, nil
}
