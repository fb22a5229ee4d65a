// Package task computes one attempt at a sample, map or reduce task. Go jobs and commands both describe themselves as
// Work, and this package reads, sorts, merges and writes for them. It gets every file from a child.Host, and so knows
// nothing of storage, the network or the scheduler.
package task

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/engine/fold"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/engine/group"
	"github.com/sheaf-mr/sheaf/internal/engine/stopwatch"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// GoProgram turns an mr.Job into a program. Package mr sets it, so that mrtest needs nothing exported for its sake.
var GoProgram func(job any) child.Program

// Work is the user's side of one attempt. Every function but Map may be nil.
type Work struct {
	Order Order
	// Partition replaces the hash partitioner. It cannot be used with an Order that is ByFields.
	Partition func(key []byte, partitions int) int
	// Fold combines the map's output as it is emitted. It excludes Combine.
	Fold fold.Op
	// KeyText shows people a key that Map has encoded itself.
	KeyText func(k []byte) []byte

	// Setup and Flush run before and after all of the attempt's input.
	Setup, Flush func(out *Output) error
	Map          func(in *Piece, out *Output) error
	// RunsCommand says whether Map gives the pieces of this Piece.Mapper to a command, which may run any number of times.
	RunsCommand func(mapper int32) bool
	// Combine may be called from within Output.Emit.
	Combine func(in *Groups, out *Output) error
	// Without Reduce, records are written as they come, and rows as the step's Grouping says.
	Reduce func(in *Groups, out *Output) error
}

// An Attempt is one try at a task. Its exported methods are safe for concurrent use.
type Attempt struct {
	ctx  context.Context
	task *model.Task
	host child.Host
	work Work

	counters counters
	meter    meter
	stats    model.Stats
	skipped  *model.Skipped
	skew     *model.Skew
	// selected is set if a replay wants only some of the records.
	selected *format.Range
	// verifiedBytes is how many bytes were read only to see whether they are corrupt.
	verifiedBytes int64
	// pieceDigest covers the records of the last piece that was read, and inputDigest those of all that were mapped.
	pieceDigest, inputDigest uint64
	// unfinishedIn is for model.Result.
	unfinishedIn []int32
	// shuffled is the step by which both its map and its reduce lay rows out. It includes any learnt columns.
	shuffled *model.Step
	// learnt holds the columns that a describing step has learnt for this one, and wanted asks a reader for them.
	learnt      *model.Schema
	wanted      *model.RowReading
	columnCheck columnCheck
	// table and lookup are nil unless the task has a hash join.
	table  *lookupTable
	lookup *group.Lookup
	// content is what the part has turned out to hold, if that was open.
	content model.Result_Content
	// aside is nil unless bad records may be set aside.
	aside *setAside
	// hasRunDir says that the code has asked for a directory for its files.
	hasRunDir atomic.Bool
	// keeping is held while a run's files move to the output directory.
	keeping sync.Mutex
	runDirs DirPool
	// combinerRuns numbers the runs of a combiner.
	combinerRuns atomic.Int64
}

// Run computes an attempt with the Work that prepare returns for it. If it calls prepare again, the task starts again.
func Run(ctx context.Context, t *model.Task, host child.Host, prepare func(*Attempt) (Work, error)) (*model.Result, error) {
	if t.Marker != "" {
		return runRepeatably(ctx, t, host, prepare)
	}
	a := &Attempt{ctx: ctx, task: t, host: host}
	return a.run(prepare)
}

func (a *Attempt) run(prepare func(*Attempt) (Work, error)) (result *model.Result, err error) {
	t, host := a.task, a.host
	defer a.runDirs.Close()
	began := time.Now()
	lap := stopwatch.Lap()
	defer a.meter.reportTo(host)()
	defer func() {
		if err = Caught(recover(), err); err != nil {
			result, err = nil, a.classify(err)
		}
	}()
	if a.work, err = prepare(a); err != nil {
		return nil, Permanent(err)
	}
	if err := a.addBuiltInWork(); err != nil {
		return nil, err
	}
	if err := a.openLookup(); err != nil {
		return nil, err
	}
	defer a.closeLookup()
	if a.setsAside() {
		a.aside = &setAside{a: a, list: a.newRejectedList(), failed: map[int64]string{}}
		defer a.aside.list.file.close()
	}
	switch stage := a.Stage(); {
	case t.Replay != nil:
		result, err = a.replay()
	case stage.Kind == model.Stage_KIND_SAMPLE:
		result, err = a.sample()
	case stage.Kind == model.Stage_KIND_MAP && a.Step().Partitions():
		result, err = a.mapPartitions()
	case stage.Kind == model.Stage_KIND_REDUCE && a.Step().Partitions():
		result, err = a.reducePartitions()
	case stage.Kind == model.Stage_KIND_MAP && stage.EndsStep():
		result, err = a.endStep(a.mapPieces)
	case stage.Kind == model.Stage_KIND_MAP:
		result, err = a.mapAndSort()
	case stage.Kind == model.Stage_KIND_REDUCE:
		result, err = a.endStep(a.reduce)
	default:
		err = Permanent(fmt.Errorf("a child cannot run stage %q", stage.Name))
	}
	if err != nil {
		return nil, err
	}
	if a.aside != nil && !a.mustStartAgain() {
		if result.BadRecords, err = a.aside.list.publish(); err != nil {
			return nil, err
		}
	}
	if a.Stage().Kind != model.Stage_KIND_SAMPLE {
		result.Counters, result.CountersDropped = a.counters.totals()
		result.ColumnCheck = a.columnCheck.result()
	}
	a.stats.BytesIn = a.meter.progress().BytesIn - a.verifiedBytes
	a.stats.BytesOut = result.Size
	setTimes(&a.stats, lap())
	if time.Since(began) >= minSkewDuration {
		result.Skew = a.skew
	}
	result.Stats, result.Skipped = &a.stats, a.skipped
	result.InputDigest, result.UnfinishedIn = a.inputDigest, a.unfinishedIn
	return result, nil
}

// addBuiltInWork adds what the engine does with rows, whatever the step's program is.
func (a *Attempt) addBuiltInWork() error {
	switch step := a.Step(); {
	case step.Describing != nil:
		a.work = a.describingWork()
	case step.KeysFor != nil:
		a.work = a.keyingWork()
	case step.Partitions():
		a.work = a.partitioningWork()
	case step.Grouping != nil:
		a.work.Order = Order{}
		if a.work.Reduce == nil {
			a.work.Reduce = reduceRows
		}
	}
	return a.readLearntColumns()
}

// Context ends when the attempt, or the present run of its mapper, is no longer wanted.
func (a *Attempt) Context() context.Context {
	if run := a.meter.run.Load(); run != nil {
		return run.ctx
	}
	return a.ctx
}

// Task is what the worker asked for.
func (a *Attempt) Task() *model.Task { return a.task }

// OutputDir is where the attempt leaves the files that it publishes beside its part.
func (a *Attempt) OutputDir() string { return a.task.OutputDir }

// Stage is the stage that the task belongs to.
func (a *Attempt) Stage() *model.Stage { return a.task.Spec.Stages[a.task.Claim.Stage] }

// Step holds the user's settings.
func (a *Attempt) Step() *model.Step { return a.task.Spec.Steps[a.Stage().Step] }

// Name is the task's name in messages, such as "map/0".
func (a *Attempt) Name() string { return a.task.Spec.TaskName(a.task.Claim.Stage, a.task.Claim.Task) }

// withSetupAndFlush runs body between the user's Setup and Flush.
func (a *Attempt) withSetupAndFlush(out *Output, body func() error) error {
	call := func(f func(*Output) error) error {
		if f == nil {
			return nil
		}
		return out.Or(f(out))
	}
	if err := call(a.work.Setup); err != nil {
		return err
	}
	if err := out.Or(body()); err != nil {
		return err
	}
	return call(a.work.Flush)
}
