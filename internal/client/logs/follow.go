package logs

import (
	"context"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// followEvery is less than the time between a worker's reports, so that the leader's copy of a tail is read before the
// next replaces it.
const followEvery = 100 * time.Millisecond

// A Follower passes on the stderr of a job's attempts as it comes.
type Follower struct {
	Job *client.Handle
	// Only, if it is not nil, names the one task to follow.
	Only *model.Claim
	// Event gets each attempt's events in order, and each once. An error ends Follow.
	Event func(*model.Status, Event) error
	// Outage is called when no coordinator has answered for a while. Follow goes on trying.
	Outage func(error)
}

// Follow starts with what has been kept so far. It returns the job's status once that has ended or is interrupted.
func (f Follower) Follow(ctx context.Context) (*model.Status, error) {
	request := &model.WatchRequest{WithStderr: true, OnlyTask: f.Only, After: &model.LogPosition{}}
	var status *model.Status
	var eventErr error
	lines := newSplitter(func(event Event) {
		if eventErr == nil {
			eventErr = f.Event(status, event)
		}
	})
	defer lines.flush()
	for inOutage := false; eventErr == nil; {
		reply, err := f.Job.Watch(ctx, request)
		if err == nil {
			if reply.Status.Revision != status.GetRevision() {
				lines.flush() // The new revision may not have their tasks.
			}
			status = reply.Status
			err = f.take(ctx, reply, lines)
		}
		switch {
		case client.Unavailable(err):
			if !inOutage {
				f.Outage(err)
			}
			inOutage = true
		case err != nil:
			return nil, err
		case isOver(status):
			return status, eventErr
		default:
			inOutage = false
			request.After = reply.Position
			request.WaitMs = int32(followEvery.Milliseconds())
		}
	}
	return nil, eventErr
}

func (f Follower) take(ctx context.Context, reply *model.WatchResponse, lines *splitter) error {
	// The leader remembers ended attempts only for a while, and only as long as the job runs.
	if reply.Missed || isOver(reply.Status) {
		if err := eachEnded(ctx, f.Job, reply.Status, f.Only, lines.end); err != nil {
			return err
		}
	}
	for _, outcome := range reply.Ended {
		lines.end(outcome)
	}
	for _, running := range reply.Running {
		lines.add(running)
	}
	return nil
}

func isOver(status *model.Status) bool {
	return status.State != model.State_STATE_RUNNING || status.Interrupted
}
