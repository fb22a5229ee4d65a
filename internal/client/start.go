package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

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
	// EditPolicy, if set, gets the spec of a job that is about to go on. It may change the policy, or refuse the job.
	EditPolicy func(*model.Spec) error
}

// errOwnerChanged means that the output's owner, or that job's state, changed while a command decided what to do.
var errOwnerChanged = errors.New("other commands keep taking it")

// maxDecisions bounds how often one command decides again after errOwnerChanged.
const maxDecisions = 20

// Start runs the planned job. If the same job owns its output, Start resumes that one or attaches to it.
// If any other stopped job owns it, Start revises that one.
func (c *Client) Start(ctx context.Context, planned *plan.Planned, options Options) (*Handle, error) {
	output, err := outputs.At(planned.Spec.Output)
	if err != nil {
		return nil, err
	}
	options.Overwrite = options.Overwrite || planned.Spec.Incremental
	s := starter{Client: c, planned: planned, options: options, path: planned.Spec.Output, output: output}
	for range maxDecisions {
		job, err := s.start(ctx)
		if err == nil {
			job.Planned = planned.Spec
		}
		if !errors.Is(err, errOwnerChanged) {
			return job, err
		}
	}
	return nil, fmt.Errorf("output %s: %w", s.path, errOwnerChanged)
}

// A starter is one call of Start.
type starter struct {
	*Client
	planned *plan.Planned
	options Options
	// path names the output.
	path   string
	output storage.Output
}

func (s *starter) start(ctx context.Context) (*Handle, error) {
	state, err := s.output.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	if state.Owner == nil {
		return s.startUnowned(ctx, state)
	}
	if err := s.checkOwner(s.path, state.Owner); err != nil {
		return nil, err
	}
	// The owner stays acquired until the output is taken from it, so that no retry slips in between.
	owner := s.open(state.Owner.Job)
	job, err := s.startOwned(ctx, state, owner)
	if job != owner {
		owner.Close()
	}
	return job, err
}

func (s *starter) startUnowned(ctx context.Context, state storage.OutputState) (*Handle, error) {
	if state.Finished && !s.options.Fresh {
		if job, err := s.joinCleanup(ctx); job != nil || err != nil {
			return job, err
		}
	}
	if state.Finished && s.options.SkipIfDone && !s.planned.Spec.Incremental {
		if job, err := s.skipIfDone(ctx, state); job != nil || err != nil {
			return job, err
		}
	}
	return s.submit(ctx, state, Submitted)
}

func (s *starter) startOwned(ctx context.Context, state storage.OutputState, owner *Handle) (*Handle, error) {
	action := s.replaceAction()
	if state.Owner.Fingerprint == s.planned.Fingerprint {
		action = Submitted
	}
	found, err := owner.acquire(ctx)
	switch {
	case errors.Is(err, ErrNotYetSubmitted):
		return s.awaitSubmit(ctx, state, owner, action)
	case errors.Is(err, ErrNoJob):
		return s.submit(ctx, state, action)
	case err != nil:
		return nil, err
	}
	status := found.Status
	if !sameDirectory(status.Output, s.path) {
		// The owner record came here with a directory that was moved or copied. But if the job runs and its own path
		// does not lead to its output, this may be that very directory, as another machine mounts it.
		if !found.Acquired && checkOwns(ctx, owner.ID, status.Output) != nil {
			return nil, fmt.Errorf("output %s is taken by job %s, which is running and knows it as %s; "+
				"wait for it, or stop it with `sheaf cancel %[2]s`", s.path, owner.ID, status.Output)
		}
		return s.submit(ctx, state, action)
	}
	// The spec is read after the status. If another command revises the job in between, Retry refuses the old revision.
	stored, err := owner.storedSpec(ctx)
	if err != nil {
		return nil, err
	}
	if !found.Acquired {
		return s.attach(ctx, owner, status, stored)
	}
	if found.JustFailed && !s.options.Fresh && stored.SameJob(s.planned.Spec) {
		return owner, nil // To resume it now would hide that a task keeps killing `sheaf run`.
	}
	return s.takeOver(ctx, owner, status, stored)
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
	return nil, fmt.Errorf("output %s is taken by job %s, %s; wait for it, or stop it with `sheaf cancel %[2]s`", s.path, owner.ID, which)
}

// joinCleanup returns the same job if it has published and released the output, but is not yet stored as ended.
func (s *starter) joinCleanup(ctx context.Context) (*Handle, error) {
	last, err := s.lastAt(ctx, s.path)
	if err != nil || !running(last) {
		return nil, err
	}
	job := s.open(last.Id)
	found, err := job.acquire(ctx)
	if err != nil || !running(found.Status) || commitStage(found.Status).GetDone() == 0 || !job.hasSpec(ctx, s.planned.Spec) {
		job.Close()
		return nil, ctx.Err() // That job no longer owns the output, so its errors do not matter here.
	}
	if !found.Acquired {
		job.Action = Attached
		return job, nil
	}
	if s.planned.Spec.Incremental { // What it has published may have changed since.
		defer job.Close()
		_, err := job.finish(ctx, found.Status)
		return nil, cmp.Or(err, errOwnerChanged)
	}
	if err := job.resume(ctx, found.Status, nil, s.options); err != nil {
		job.Close()
		return nil, err
	}
	return job, nil
}
