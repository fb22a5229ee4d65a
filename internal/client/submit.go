package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// A command takes the output first and submits its job second, and on a cluster no lock spans the two.
// So another command may find an owner that the cluster has not heard of.
const (
	// grace is how long such an owner has to arrive. It covers a Submit that is sent again after a change of leader.
	grace      = 5 * time.Second
	graceEvery = 20 * time.Millisecond
)

// submit takes the output for a new job, from its owner if it has one.
func (s *starter) submit(ctx context.Context, holding storage.OutputState, how Action) (*Handle, error) {
	if err := s.mayWrite(holding); err != nil {
		return nil, err
	}
	id := newID(time.Now())
	link, err := s.deployment.Create(id)
	if err != nil {
		return nil, err
	}
	job := &Handle{ID: id, Action: how, conn: link}
	if err = s.take(ctx, job, holding.Owner.GetJob()); err == nil {
		err = job.launch(ctx, s.options)
	}
	if err != nil {
		job.Close()
		return nil, err
	}
	return job, nil
}

func (s *starter) take(ctx context.Context, job *Handle, replace string) error {
	// A cluster that is down, or refuses this client, should not be left with the output.
	if job.conn.Autonomous() {
		if _, err := job.Status(ctx); err != nil && !errors.Is(err, ErrNoJob) {
			return err
		}
	}
	mark := s.deployment.NewOwner(job.ID)
	mark.Fingerprint = s.planned.Fingerprint
	switch err := s.place.Take(ctx, mark, replace, s.planned.Blobs); {
	case errors.Is(err, storage.ErrTaken):
		return errChanged
	case err != nil:
		return err
	}
	// A whole job may have come and gone since the last look. If that was this one, which an identical command
	// has submitted, the result is its own.
	holding, err := s.place.Inspect(ctx)
	if refusal := s.mayWrite(holding); err == nil && refusal != nil {
		var untouched bool
		untouched, err = s.place.Untouched(ctx, job.ID)
		if untouched {
			err = refusal
		}
	}
	if err == nil {
		err = s.send(ctx, job)
	}
	// A Submit that got no answer may have landed, so its job keeps the output.
	if err != nil && ctx.Err() == nil && !Unavailable(err) && job.Latest == nil {
		err = errors.Join(err, s.place.Release(ctx, job.ID))
	}
	return err
}

// send submits a job that has taken the output.
func (s *starter) send(ctx context.Context, job *Handle) error {
	response, err := Call(ctx, job.conn, Service.Submit, &model.SubmitRequest{Job: job.ID, Spec: s.planned.Spec})
	if Unavailable(err) {
		return fmt.Errorf("%w\nJob %s may have been submitted. The same command attaches to it, or else starts it.", err, job.ID) //nolint:revive,staticcheck // it is read, not wrapped
	}
	if err != nil {
		return err
	}
	job.Latest = response.Status
	if !sameDirectory(response.Status.Output, s.output) {
		return errChanged // the mark is a copy, and its original was submitted first
	}
	return job.stopIfDisplaced(ctx)
}

// unheardOf goes on from an owner that the cluster does not know: its Submit is on its way, or will never come.
func (s *starter) unheardOf(ctx context.Context, holding storage.OutputState, owner *Handle, how Action) (*Handle, error) {
	// The same job is submitted under the owner's id, so there is one job whichever Submit lands first.
	// An id that has run tasks before, and was forgotten since, must never be used again.
	untouched, err := s.place.Untouched(ctx, owner.ID)
	if err != nil {
		return nil, err
	}
	if how == Submitted && s.mayWrite(holding) == nil && untouched {
		if err := s.send(ctx, owner); err != nil {
			return nil, err
		}
		owner.Action = Submitted
		return owner, nil
	}
	for deadline := time.Now().Add(grace); time.Now().Before(deadline); {
		time.Sleep(graceEvery)
		switch _, err := owner.Status(ctx); {
		case err != nil && !errors.Is(err, ErrNoJob):
			return nil, err
		case err == nil || s.place.Owned(ctx, owner.ID) != nil:
			return nil, errChanged
		}
	}
	return s.submit(ctx, holding, how)
}

// stopIfDisplaced follows a Submit or a Retry. Whoever took the output has shut all of this job's attempts out,
// so the job can do no harm; but it can do no good either.
func (j *Handle) stopIfDisplaced(ctx context.Context) error {
	if owns(ctx, j.ID, j.Latest.Output) == nil {
		return nil
	}
	// A job that has given the output up itself is sealed, and cannot be cancelled.
	status, err := j.Cancel(ctx)
	if err != nil || committing(status) {
		return err
	}
	return errChanged
}
