package client

import (
	"context"
	"errors"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/client/reuse"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// skipIfNothingNew returns the job that made the output, if an incremental one would leave that as it is. report may be nil.
func (s *starter) skipIfNothingNew(ctx context.Context, report *reuse.Report, state storage.OutputState) *Handle {
	if report == nil {
		return nil
	}
	status := report.Done(state)
	if status == nil || !ValidID(status.Id) {
		return nil
	}
	if index := report.Restamped(); index != nil {
		_ = s.output.ReplaceIndex(ctx, index) // If that fails, the next run reads the same files again.
	}
	job := s.open(status.Id)
	job.Action, job.Latest, job.Reuse = Skipped, status, report
	return job
}

// skipIfDone returns the last job that had the finished output, if that is the planned job and the output is as it left it.
func (s *starter) skipIfDone(ctx context.Context, state storage.OutputState) (*Handle, error) {
	last, err := s.lastAt(ctx, s.path)
	if err != nil || last == nil || !succeeded(last) {
		return nil, err
	}
	if len(last.MixedStages) > 0 && s.options.Keep == (plan.Keep{}) {
		return nil, nil // Older code made some of it, and no --keep flag accepts that.
	}
	job := s.open(last.Id)
	defer job.Close()
	job.Action = Skipped
	job.Latest = last
	stored, err := job.storedSpec(ctx)
	if errors.Is(err, ErrNoJob) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if same, err := job.isPlanned(ctx, stored, last, s.planned); !same {
		return nil, err
	}
	if intact, err := job.intact(ctx, s.planned.Spec, s.output, state.Files); !intact {
		return nil, err
	}
	return job, nil
}
