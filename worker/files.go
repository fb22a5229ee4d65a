package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// A attemptFiles opens the files that an attempt's child asks for, and checks them afterwards.
type attemptFiles struct {
	*attempt
	pipes
	ctx    context.Context
	inputs []*model.File
	opened []bool
	copies *fetchedSegments
	output storage.Sink
	// openErr is the first request that failed. It is the true cause of whatever the child then reports.
	openErr error
}

func newAttemptFiles(ctx context.Context, a *attempt, inputs []*model.File, copies *fetchedSegments) *attemptFiles {
	s := &attemptFiles{attempt: a, ctx: ctx, inputs: inputs, opened: make([]bool, len(inputs)), copies: copies}
	s.reading, s.stopReading = context.WithCancel(ctx)
	return s
}

func (s *attemptFiles) Report(progress *model.Progress) {
	progress.Status = truncate(progress.Status)
	s.progress.Store(progress)
	s.stall.tick()
}

func (s *attemptFiles) Open(request *model.Open, give func(*os.File, int64)) (err error) {
	s.stall.turnTo(theStorage)
	defer s.stall.turnTo(theChild)
	switch what, index := request.What, request.Index; {
	case what == model.Open_WHAT_FILE && within(index, s.inputs) && request.Offset >= 0:
		err = s.openInput(index, request.Offset, give)
	case what == model.Open_WHAT_SEGMENT && within(index, s.sources):
		err = s.openSegment(s.sources[index], give)
	case what == model.Open_WHAT_BOUNDS && len(s.sources) > 0:
		err = s.openSegment(s.sources[0], give)
	case what == model.Open_WHAT_OUTPUT && s.output == nil:
		err = s.create(give)
	default:
		err = model.Problemf(model.Problem_CLASS_FAILED, "the job's process asked for %v %d, which its task does not have", what, index)
	}
	s.openErr = cmp.Or(s.openErr, err)
	return err
}

func (s *attemptFiles) openInput(index int32, offset int64, give func(*os.File, int64)) error {
	source, err := s.storage.Open(s.reading, s.inputs[index])
	if err != nil {
		return err
	}
	s.opened[index] = true
	return s.read(source, offset, max(0, source.Size()-offset), give)
}

func (s *attemptFiles) openSegment(winner *model.Outcome, give func(*os.File, int64)) error {
	if extent, ok := s.copies.extents[winner]; ok {
		source, err := s.copies.open()
		if err != nil {
			return err
		}
		return s.read(source, extent.Offset, extent.Length, give)
	}
	source, err := s.storage.Shuffle.Open(s.reading, winner.Claim)
	if errors.Is(err, fs.ErrNotExist) {
		return s.lost(winner, err)
	}
	if err != nil {
		return err // Such as that this worker lacks the storage, which must not make others redo good work.
	}
	offset, length, err := shuffle.Locate(source, winner.Result.GetSize(), int(s.partition(winner)))
	if err == nil {
		return s.read(source, offset, length, give)
	}
	defer source.Close()
	if _, classified := errors.AsType[*model.Problem](err); classified {
		return err // The storage's trouble, not the file's.
	}
	return s.lost(winner, fmt.Errorf("%s: %w", source.Name(), err))
}

func (s *attemptFiles) lost(winner *model.Outcome, cause error) error {
	problem := model.Problemf(model.Problem_CLASS_INPUT_LOST,
		"the output of %s is lost: %v", s.spec.TaskName(winner.Claim.Stage, winner.Claim.Task), cause)
	problem.LostSource = winner.Claim
	return problem
}

func (s *attemptFiles) create(give func(*os.File, int64)) (err error) {
	if s.stage.WritesParts {
		s.output, err = s.storage.Committer.Stage(s.ctx, storage.PartOf(s.claim, s.spec.Writing))
	} else {
		s.output, err = s.storage.Shuffle.Create(s.ctx, s.claim)
	}
	if err != nil {
		return err
	}
	s.staged = true
	return s.write(s.ctx, s.output.Stream(), give)
}

// finish takes what the child made of the attempt, and says whether it may be reported as a success.
func (s *attemptFiles) finish(result *model.Result, failure error) error {
	// Input that changed also explains a failure better than the child can.
	err := cmp.Or(s.openErr, s.wait(), s.inputsUnchanged(), failure)
	if s.output == nil && s.mayWriteNothing(result) {
		return err
	}
	if s.output == nil {
		return cmp.Or[error](err, model.Problemf(model.Problem_CLASS_FAILED, "the job's process wrote no output"))
	}
	if err == nil {
		err = s.finishOutput(result)
	}
	return cmp.Or(err, s.output.Close())
}

func (s *attemptFiles) mayWriteNothing(result *model.Result) bool {
	return s.stage.Kind == model.Stage_KIND_MAP && !s.stage.EndsStep() && result != nil && result.Size == 0
}

func (s *attemptFiles) inputsUnchanged() error {
	for i, file := range s.inputs {
		if !s.opened[i] {
			continue
		}
		s.stall.tick()
		if err := s.storage.Unchanged(s.ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (s *attemptFiles) finishOutput(result *model.Result) error {
	size, err := s.output.Finish()
	if err == nil && (result == nil || size != result.Size) {
		return model.Problemf(model.Problem_CLASS_FAILED, "the job's process wrote %d bytes, which is not what it reported", size)
	}
	return err
}
