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
	// noticeEvery is how often the reason for an outage is renewed. Its wording varies from try to try, and each
	// new wording is printed.
	noticeEvery = time.Minute
)

// Wait returns the job's status once it has ended, and calls update meanwhile.
// It fails with ErrInterrupted if nothing runs the job.
func (j *Handle) Wait(ctx context.Context, update func(*model.Status)) (*model.Status, error) {
	revision := j.Latest.GetRevision()
	for wait := time.Duration(0); ; wait = progressEvery {
		status, err := j.nextStatus(ctx, wait, update)
		if err == nil && status.Revision != revision {
			revision = status.Revision
			err = j.checkStillPlanned(ctx)
		}
		switch {
		case err != nil:
			return nil, err
		case !running(status):
			j.conn.Release() // printing the result may take long, and others need not wait for that
			return status, nil
		case status.Interrupted:
			return nil, ErrInterrupted
		}
		update(status)
	}
}

// checkStillPlanned fails if another command has changed the job. Otherwise a command that missed its job's failure
// would report the success of other code as its own.
func (j *Handle) checkStillPlanned(ctx context.Context) error {
	if j.Planned == nil {
		return nil
	}
	stored, err := j.storedSpec(ctx)
	if err == nil && !stored.SameJob(j.Planned) {
		return fmt.Errorf("job %s stopped, and another command has gone on with other code or settings", j.ID)
	}
	return err
}

// nextStatus long-polls for the job's status. During an outage it calls update with the last status and the reason.
func (j *Handle) nextStatus(ctx context.Context, wait time.Duration, update func(*model.Status)) (*model.Status, error) {
	timeouts := j.conn.Timeouts()
	var notice *model.Status
	due := time.Now().Add(electionTime)
	return Resend(ctx, timeouts.Wait, func() (*model.Status, error) {
		status, err := j.watch(ctx, wait)
		if !Unavailable(err) || ctx.Err() != nil || timeouts.OutageNotice == "" {
			return status, err
		}
		if time.Now().After(due) {
			notice = proto.CloneOf(j.Latest)
			notice.Waiting = withoutCode(err).Error() + "\n" + timeouts.OutageNotice
			due = time.Now().Add(noticeEvery)
		}
		if notice != nil {
			update(notice)
		}
		return nil, err
	})
}
