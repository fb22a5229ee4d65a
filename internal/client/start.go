package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/outputs"
)

// Options say how a job is started.
type Options struct {
	plan.Rerun
	// Detach leaves the job running after this process has ended.
	Detach bool
}

// errChanged means that the output changed hands while a command decided what to do with it.
var errChanged = errors.New("other commands keep taking it")

// maxLooks bounds how often one command decides anew.
const maxLooks = 20

// Start runs the planned job. If its output is taken by the same job, it resumes that one or attaches to it.
// If it is taken by a stopped job on the same input, it revises that one.
func (c *Client) Start(ctx context.Context, planned *plan.Planned, options Options) (*Handle, error) {
	place, err := outputs.At(planned.Spec.Output)
	if err != nil {
		return nil, err
	}
	s := starter{Client: c, planned: planned, options: options, output: planned.Spec.Output, place: place}
	for range maxLooks {
		if job, err := s.start(ctx); !errors.Is(err, errChanged) {
			if err == nil {
				job.Planned = planned.Spec
			}
			return job, err
		}
	}
	return nil, fmt.Errorf("output %s: %w", s.output, errChanged)
}

type starter struct {
	*Client
	planned *plan.Planned
	options Options
	output  string
	place   storage.Output
}

func (s *starter) start(ctx context.Context) (job *Handle, err error) {
	holding, err := s.place.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	if holding.Owner == nil && holding.Finished && !s.options.Fresh {
		if job, err := s.almostDone(ctx); job != nil || err != nil {
			return job, err
		}
	}
	if holding.Owner == nil && holding.Finished && s.options.SkipIfDone {
		if job, err := s.done(ctx); job != nil || err != nil {
			return job, err
		}
	}
	if holding.Owner == nil {
		return s.submit(ctx, holding, Submitted)
	}
	if err := s.reach(s.output, holding.Owner); err != nil {
		return nil, err
	}
	// The owner stays held until the output is taken from it, so that no retry slips in between.
	owner := s.open(holding.Owner.Job)
	defer func() {
		if job != owner {
			owner.Close()
		}
	}()
	afresh := s.replacing()
	if holding.Owner.Fingerprint == s.planned.Fingerprint {
		afresh = Submitted
	}
	opened := time.Now()
	status, held, err := owner.acquire(ctx)
	switch {
	case errors.Is(err, ErrNoJob) && owner.conn.Autonomous():
		return s.unheardOf(ctx, holding, owner, afresh)
	case err != nil && !errors.Is(err, ErrNoJob):
		return nil, err
	case err == nil && sameDirectory(status.Output, s.output):
	case err == nil && !held && owns(ctx, owner.ID, status.Output) != nil:
		// This is no copy. It may be that very directory, as another machine mounts it.
		return nil, fmt.Errorf("output %s is taken by job %s, which is running and knows it as %s; "+
			"wait for it, or stop it with `sheaf cancel %[2]s`", s.output, owner.ID, status.Output)
	default: // its state is gone, or its mark came here with a directory that was moved or copied
		return s.submit(ctx, holding, afresh)
	}
	// Read after the status. If another command has revised the job in between, that status is of no use to Retry.
	stored, err := owner.storedSpec(ctx)
	if err != nil {
		return nil, err
	}
	if !held {
		return s.attach(ctx, owner, status, stored)
	}
	// A task that kills `sheaf run` once too often fails its job only when the state is next opened. To resume it now
	// would hide that failure.
	if !owner.OnCluster() && !s.options.Fresh && lostWorkerSince(status, opened) && stored.SameJob(s.planned.Spec) {
		return owner, nil
	}
	return s.inherit(ctx, owner, status, stored)
}

func lostWorkerSince(status *model.Status, since time.Time) bool {
	return status.Cause.GetProblem().GetClass() == model.Problem_CLASS_WORKER_LOST && status.EndedAt >= since.UnixNano()
}

// attach follows an owner that something else runs, if it is the planned job.
func (s *starter) attach(ctx context.Context, owner *Handle, status *model.Status, stored *model.Spec) (*Handle, error) {
	which := "which is running"
	if !s.options.Fresh {
		same, err := owner.isPlanned(ctx, stored, status, s.planned)
		if err != nil {
			return nil, err
		}
		if same || s.planned.SameAsFormat1(stored) {
			owner.Action = Attached
			return owner, nil
		}
		which = "a different job that is running"
	}
	return nil, fmt.Errorf("output %s is taken by job %s, %s; wait for it, or stop it with `sheaf cancel %[2]s`", s.output, owner.ID, which)
}

// almostDone returns the same job if it has published and given up the output, but is not yet stored as ended.
func (s *starter) almostDone(ctx context.Context) (*Handle, error) {
	last, err := s.lastAt(ctx, s.output)
	if err != nil || !running(last) {
		return nil, err
	}
	job := s.open(last.Id)
	status, held, err := job.acquire(ctx)
	if err != nil || !running(status) || commitStage(status).GetDone() == 0 || !job.runs(ctx, s.planned.Spec) {
		job.Close()
		return nil, ctx.Err() // whatever else is wrong with that job, it has no say over the output
	}
	if !held {
		job.Action = Attached
	} else if err := job.resume(ctx, status, nil, s.options); err != nil {
		job.Close()
		return nil, err
	}
	return job, nil
}

func (s *starter) mayWrite(holding storage.OutputState) error {
	return s.options.MayWrite(s.output, holding)
}
