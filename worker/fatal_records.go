package worker

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/engine/culprit"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// mayDieOfRecords reports whether the user's code runs in the child itself, in a map that may set bad records aside.
// The child deals with any other failure by itself.
func (a *attempt) mayDieOfRecords() bool {
	return a.spec.Policy.SetsAside() && a.replay == nil && a.stage.Kind != model.Stage_KIND_REDUCE && a.spec.Steps[a.stage.Step].Binary != ""
}

// A fatalSearch runs a task in one child after another, until it knows all the records that kill one.
type fatalSearch struct {
	*attempt
	task   *model.Task
	files  *attemptFiles
	marker *os.File
}

// A death is the end of a child while the user's code had a record.
type death struct {
	record int64
	cause  string
}

// computeWithoutFatalRecords is compute for a task that mayDieOfRecords.
func (a *attempt) computeWithoutFatalRecords(ctx context.Context, task *model.Task, files *attemptFiles) (*model.Result, error) {
	if err := os.MkdirAll(a.job.dir, 0o700); err != nil {
		return nil, err
	}
	marker, err := os.CreateTemp(a.job.dir, "marker-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(marker.Name())
	defer marker.Close()
	task.Marker = marker.Name()
	task.FatalRecords = map[int64]string{}
	s := fatalSearch{a, task, files, marker}
	for {
		result, died, err := s.run(ctx, nil)
		if died == nil {
			return result, err
		}
		stderr := a.stderr
		if !s.findFrom(ctx, died) {
			a.stderr = stderr
			return nil, err
		}
	}
}

// findFrom confirms a death, and looks for more in the rest of the task, so that each does not cost a whole run.
// It reports false if no record is to blame.
func (s fatalSearch) findFrom(ctx context.Context, died *death) bool {
	for died != nil {
		suspect := died.record
		repeats := culprit.Repeats(func() bool {
			_, died, _ = s.run(ctx, &model.RecordRange{From: suspect, To: suspect + 1})
			return died != nil
		})
		count := int64(len(s.task.FatalRecords)) + 1
		if !repeats || count == culprit.AllFatal && suspect == culprit.AllFatal-1 {
			return false
		}
		s.task.FatalRecords[suspect] = died.cause
		if s.spec.CheckBadRecordsSoFar(&model.BadRecords{Count: count}) != nil {
			break // The next run says so, and names a record.
		}
		// Any other trouble of a trial comes again in the real run.
		_, died, _ = s.run(ctx, &model.RecordRange{From: suspect + 1, To: math.MaxInt64})
	}
	return true
}

// run runs the task, or a trial of it. A stall ends only this run.
func (s fatalSearch) run(ctx context.Context, trial *model.RecordRange) (*model.Result, *death, error) {
	var mark [8]byte
	if _, err := s.marker.WriteAt(mark[:], 0); err != nil {
		return nil, nil, err
	}
	runCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.stall.stopRun.Store(&stop)
	defer s.stall.stopRun.Store(nil)
	s.task.Trial = trial
	result, err := s.compute(runCtx, s.task, s.files)
	problem, _ := errors.AsType[*model.Problem](err)
	if problem.GetClass() != model.Problem_CLASS_FAILED || ctx.Err() != nil || s.files.openErr != nil {
		return result, nil, err
	}
	if _, err := s.marker.ReadAt(mark[:], 0); err != nil {
		return nil, nil, err
	}
	died := &death{record: int64(binary.LittleEndian.Uint64(mark[:])) - 1, cause: problem.Message}
	if _, known := s.task.FatalRecords[died.record]; known || died.record < 0 {
		return nil, nil, err
	}
	died.cause, _, _ = strings.Cut(died.cause, kernelKillNote) // The machine's state is no part of the result.
	if problem.Stalled {
		died.cause = "stalled" // The time-out is no part of the result.
	}
	return nil, died, err
}
