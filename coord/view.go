package coord

import (
	"context"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/store"
)

// show answers the calls that only read, for as long as the store is full. It plans nothing and tells workers nothing.
func (c *Coordinator) show(ctx context.Context, view *store.Term) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	t := c.newTerm(ctx, view)
	if err := view.Load(ctx, t.sched.Observe); err != nil {
		return err
	}
	stop, err := t.keepRoll(c.ttl)
	if err != nil {
		return err
	}
	defer stop()
	c.publish(t, nil)
	defer c.publish(nil, nil)
	for {
		select {
		case call := <-t.calls:
			if err := call(); err != nil {
				return err
			}
		case id := <-t.Departures:
			t.depart(id)
		case <-ctx.Done():
			return nil
		}
	}
}

// leading is term for a call that may write.
func (c *Coordinator) leading(ctx context.Context) (*term, error) {
	t, err := c.term(ctx)
	if err == nil && t.Full != nil {
		return nil, unavailable(t.Full)
	}
	return t, err
}

// explain has running jobs say that they wait for room, if they do.
func (t *term) explain(statuses ...*model.Status) {
	cause := t.Full
	if t.nearlyFull {
		cause = errNearlyFull
	}
	for _, status := range statuses {
		if cause != nil && status.GetState() == model.State_STATE_RUNNING {
			status.Waiting = cause.Error()
		}
	}
}
