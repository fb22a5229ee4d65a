package coord

import (
	"context"
	"errors"
	"fmt"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

const (
	// hold is how long a Sync waits for news.
	hold = time.Second

	maxSlots       = 4096
	maxWorkerBytes = 2 << 10
)

func (s service) Sync(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	w := request.Worker
	if w.GetId() == "" || w.Slots < 1 || w.Slots > maxSlots || proto.Size(w) > maxWorkerBytes {
		return nil, connect.NewError(connect.CodeInvalidArgument,
			fmt.Errorf("a worker needs an id, a short name and from 1 to %d slots", maxSlots))
	}
	t, err := s.term(ctx)
	if err != nil {
		return nil, err
	}
	t.roll.hear(w.Lease)
	if t.Full != nil {
		return nil, unavailable(t.Full)
	}
	var lease int64
	if w.Lease == 0 {
		if lease, err = t.firstLease(ctx, w.Id); err != nil {
			return nil, err
		}
	}
	_, revoked := s.revocations(request)
	reply, err := t.sync(ctx, request, lease, revoked)
	if err == nil {
		reply.Revocations, _ = s.revocations(request)
	}
	if err == nil && request.Leaving && len(reply.Claims) == 0 && !reply.Expired {
		t.endLeases(ctx, reply.Lease)
	}
	return reply, err
}

// firstLease returns a new lease for a worker that knows of none. If it has only missed the replies that named one, that
// is renewed instead: it would run out while the worker calls, and each call would cost a busy store two more writes.
func (t *term) firstLease(ctx context.Context, worker string) (int64, error) {
	var known int64
	if err := t.do(ctx, func() error { known = t.sched.LeaseOf(worker); return nil }); err != nil {
		return 0, err
	}
	if t.roll.hear(known) {
		return 0, nil
	}
	lease, err := t.store.Grant(t.ctx) // Even if the worker hangs up, a lease that is made must get on the roll.
	if err != nil {
		return 0, unavailable(err)
	}
	t.roll.add(lease)
	return lease, nil
}

// revocations returns the list if the worker has another, and a channel that is closed when it grows.
func (s service) revocations(request *model.SyncRequest) (news *model.Revocations, changed <-chan struct{}) {
	if s.credentials == nil {
		return nil, nil
	}
	before, digest, changed := s.credentials.Revoked.List()
	if digest != request.Revocations {
		news = &model.Revocations{Before: before}
	}
	return news, changed
}

func (t *term) sync(ctx context.Context, request *model.SyncRequest, lease int64, revoked <-chan struct{}) (*model.SyncResponse, error) {
	id := request.Worker.Id
	replied := make(chan *model.SyncResponse, 1)
	wanted := ctx
	if lease != 0 {
		// On a slow disk a grant outlasts every call. The worker joins all the same, and its next call is told so.
		wanted = t.ctx
	}
	err := t.do(wanted, func() error {
		if expired, fresh := t.sched.Sync(request, lease); expired != nil || !fresh {
			replied <- expired
			return nil
		}
		t.reply(id, nil)
		t.syncs[id] = replied
		return nil
	})
	if err != nil {
		return nil, err
	}
	// Whether or not the caller still listens, the hold must end: a worker is offered work for as long as it lasts.
	answer := func() {
		_ = t.do(t.ctx, func() error {
			if t.syncs[id] == replied {
				t.reply(id, t.sched.ReplyNow(id))
			}
			return nil
		})
	}
	timer := time.NewTimer(hold)
	defer timer.Stop()
	for {
		select {
		case reply := <-replied:
			if reply == nil {
				return nil, connect.NewError(connect.CodeAborted, errors.New("a newer Sync has replaced this one"))
			}
			return reply, nil
		case <-timer.C:
			answer()
		case <-revoked:
			revoked = nil
			answer()
		case <-ctx.Done():
			answer()
			return nil, unavailable(ctx.Err())
		case <-t.ctx.Done():
			return nil, errTermEnded()
		}
	}
}

// reply ends a worker's held call, if it has one. A nil reply aborts it.
func (t *term) reply(worker string, reply *model.SyncResponse) {
	if held := t.syncs[worker]; held != nil {
		held <- reply
		delete(t.syncs, worker)
	}
}
