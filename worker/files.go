package worker

import (
	"cmp"
	"context"
	"os"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// attemptFiles opens the files that an attempt's child asks for, and checks them when the child has finished. It is the
// worker's child.Provider.
type attemptFiles struct {
	*attempt
	pipes
	ctx context.Context
	// files are the task's input files, and opened says which of them the child has asked for.
	files    []*model.File
	opened   []bool
	pieces   []*model.Piece
	gathered *gatheredFile
	output   storage.Sink
	// openErr is the error of the first request that failed. It is the true cause of whatever the child then reports.
	openErr error
}

func (f *attemptFiles) Report(progress *model.Progress) {
	progress.Status = truncate(progress.Status)
	progress.Input = truncate(progress.Input)
	progress.Key = truncate(progress.Key)
	if !progress.Idle {
		f.stall.noteProgress()
	}
	f.live.noteReport(progress)
}

func (f *attemptFiles) Open(request *model.Open, give func(*os.File, int64)) (err error) {
	f.stall.waitForStorage()
	defer f.stall.waitForChild()
	what := request.What
	index := request.Index
	switch {
	case what == model.Open_WHAT_FILE && within(index, f.files) && min(request.Offset, request.Length) >= 0:
		err = f.openInput(request, give)
	case what == model.Open_WHAT_SEGMENT && within(index, f.sources):
		err = f.giveSegment(f.sources[index], give)
	case what == model.Open_WHAT_BOUNDS && len(f.sources) > 0:
		err = f.giveSegment(f.sources[0], give)
	case what == model.Open_WHAT_GATHERED && f.gathered.file != nil:
		give(f.gathered.file, f.gathered.reserved.Load())
	case what == model.Open_WHAT_OUTPUT && f.output == nil:
		f.asLines = request.AsLines
		err = f.create(give)
	default:
		err = model.Problemf(model.Problem_CLASS_FAILED, "the job's process asked for %v %d, which its task does not have", what, index)
	}
	f.openErr = cmp.Or(f.openErr, err)
	return err
}

func (f *attemptFiles) openInput(request *model.Open, give func(*os.File, int64)) error {
	source, err := f.storage.Open(f.readCtx, f.files[request.Index])
	if err != nil {
		return err
	}
	f.opened[request.Index] = true
	length := max(0, source.Size()-request.Offset)
	if request.Length > 0 {
		length = min(length, request.Length)
	}
	return f.read(source, request.Offset, length, give)
}

// giveSegment lets the child read a segment in place.
func (f *attemptFiles) giveSegment(winner *model.Outcome, give func(*os.File, int64)) error {
	if f.lookupCopy != nil && f.isRemote(winner) && isLookup(f.inputOf(winner)) {
		return f.giveCopy(winner, give)
	}
	source, segment, err := f.openSegment(f.readCtx, winner, len(f.sources))
	if err != nil {
		return err
	}
	return f.read(source, segment.Offset, segment.Length, give)
}

func (f *attemptFiles) create(give func(*os.File, int64)) (err error) {
	if f.stage.WritesParts {
		f.output, err = f.storage.Committer.Stage(f.ctx, storage.JobPart(f.spec, f.claim, f.asLines))
	} else {
		f.output, err = f.storage.Shuffle.Create(f.ctx, f.claim)
	}
	if err != nil {
		return err
	}
	f.staged = true
	return f.write(f.ctx, f.output.Stream(), give)
}

// finish stores the output once the child has returned a result or childErr. If it returns nil, the attempt has succeeded.
func (f *attemptFiles) finish(result *model.Result, childErr error) error {
	copyErr := f.wait()
	changedErr := f.inputsUnchanged()
	grownErr := f.checkLastRecords(result, childErr)
	// The child's error comes last, since any of the others explains its failure better than it can.
	err := cmp.Or(f.openErr, copyErr, changedErr, grownErr, childErr)
	if f.output == nil {
		if err == nil && !f.mayWriteNothing(result) {
			return model.Problemf(model.Problem_CLASS_FAILED, "the job's process wrote no output")
		}
		return err
	}
	if err == nil {
		err = f.finishOutput(result)
	}
	closeErr := f.output.Close()
	return cmp.Or(err, closeErr)
}

func (f *attemptFiles) mayWriteNothing(result *model.Result) bool {
	if result == nil || result.Size > 0 {
		return false
	}
	if f.stage.WritesParts {
		return f.spec.OutputOf(f.claim.Stage).Writing.GetOmitEmpty()
	}
	return f.stage.Kind == model.Stage_KIND_MAP && !f.stage.EndsStep()
}

func (f *attemptFiles) inputsUnchanged() error {
	for i, file := range f.files {
		if !f.opened[i] {
			continue
		}
		f.stall.noteProgress()
		if err := f.storage.Unchanged(f.ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (f *attemptFiles) finishOutput(result *model.Result) error {
	size, err := f.output.Finish()
	if err == nil && (result == nil || size != result.Size) {
		return model.Problemf(model.Problem_CLASS_FAILED, "the job's process wrote %d bytes, which is not what it reported", size)
	}
	return err
}
