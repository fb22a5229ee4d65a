package client

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// progressEvery is how often Wait reports.
	progressEvery = 200 * time.Millisecond
	// electionTime is how long an outage may last and still be only a change of leader.
	electionTime = time.Second
	// reasonLasts keeps the reason for an outage, whose wording varies from try to try, from being news each time.
	reasonLasts = time.Minute
)

// Wait returns the job's status once it has ended, and calls update meanwhile.
// It fails with ErrInterrupted if nothing runs the job.
func (j *Handle) Wait(ctx context.Context, update func(*model.Status)) (*model.Status, error) {
	revision := j.Latest.GetRevision()
	for wait := time.Duration(0); ; wait = progressEvery {
		status, err := j.outlast(ctx, wait, update)
		if err == nil && status.Revision != revision {
			revision, err = status.Revision, j.stillPlanned(ctx)
		}
		switch {
		case err != nil:
			return nil, err
		case !running(status):
			j.conn.Release() // printing the result may take long, and others need not wait for that
			return status, nil
		case j.conn.Unattended():
			return nil, ErrInterrupted
		}
		update(status)
	}
}

// stillPlanned keeps a command that has missed its job's end from taking the success of a revision for its own.
func (j *Handle) stillPlanned(ctx context.Context) error {
	if j.Planned == nil {
		return nil
	}
	stored, err := j.storedSpec(ctx)
	if err == nil && !stored.SameJob(j.Planned) {
		return fmt.Errorf("job %s stopped, and another command has gone on with other code or settings", j.ID)
	}
	return err
}

// outlast returns the next status. A cluster's job survives any outage, so the wait does too, and tells update why.
func (j *Handle) outlast(ctx context.Context, wait time.Duration, update func(*model.Status)) (*model.Status, error) {
	if !j.conn.Autonomous() {
		return Resend(ctx, localPatience, func() (*model.Status, error) { return j.watch(ctx, wait) })
	}
	var stale *model.Status
	due := time.Now().Add(electionTime)
	return Resend(ctx, forever, func() (*model.Status, error) {
		status, err := j.watch(ctx, wait)
		if !Unavailable(err) || ctx.Err() != nil {
			return status, err
		}
		if time.Now().After(due) {
			stale, due = proto.CloneOf(j.Latest), time.Now().Add(reasonLasts)
			stale.Waiting = plain(err).Error() + "\nThe coordinators keep the job, and this command goes on when they are back."
		}
		if stale != nil {
			update(stale)
		}
		return nil, err
	})
}
