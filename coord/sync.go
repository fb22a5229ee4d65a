package coord

import (
	"context"
	"errors"
	"fmt"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched/leader"
)

const maxWorkerBytes = 2 << 10

func (s service) Sync(ctx context.Context, request *model.SyncRequest) (*model.SyncResponse, error) {
	w := request.Worker
	if w.GetId() == "" || w.Slots < 1 || w.Slots > model.MaxSlots || proto.Size(w) > maxWorkerBytes {
		return nil, connect.NewError(connect.CodeInvalidArgument,
			fmt.Errorf("a worker needs an id, a short name and from 1 to %d slots", model.MaxSlots))
	}
	t, err := s.term(ctx)
	if err != nil {
		return nil, err
	}
	_, revoked := s.revocations(request)
	response, err := t.sync(ctx, request, revoked)
	if err != nil {
		return nil, err
	}
	response.Revocations, _ = s.revocations(request)
	return response, nil
}

// revocations returns the revoked certificates if the worker has another list, and a channel that is closed when
// the list grows.
func (s service) revocations(request *model.SyncRequest) (list *model.Revocations, changed <-chan struct{}) {
	if s.config.Credentials == nil {
		return nil, nil
	}
	before, digest, changed := s.config.Credentials.Revoked.List()
	if digest != request.Revocations {
		list = &model.Revocations{Before: before}
	}
	return list, changed
}

// sync waits for the loop's response, and makes the calls to etcd that the loop asks for on the way.
// It responds early when certificates are revoked, so that the worker hears of that at once.
func (t *term) sync(ctx context.Context, request *model.SyncRequest, revoked <-chan struct{}) (*model.SyncResponse, error) {
	replies := make(chan leader.SyncReply, 1)
	call := &leader.SyncCall{Caller: ctx, Request: request, Reply: func(reply leader.SyncReply) { replies <- reply }}
	t.send(func() { t.loop.Sync(call) })
	for {
		var reply leader.SyncReply
		select {
		case reply = <-replies:
		case <-revoked:
			revoked = nil
			t.send(func() { t.loop.EndHold(call) })
			continue
		case <-ctx.Done():
			t.send(func() { t.loop.EndHold(call) })
			return nil, unavailable(ctx.Err())
		case <-t.ctx.Done():
			return nil, errTermEnded()
		}
		switch {
		case reply.NeedsLease:
			lease, err := t.coordinator.store.Grant(t.ctx) // Not ctx: the loop must hear of every lease that is made.
			if err != nil {
				return nil, unavailable(err)
			}
			t.send(func() { t.loop.Granted(call, lease) })
			continue
		case errors.Is(reply.Err, leader.ErrAborted):
			return nil, connect.NewError(connect.CodeAborted, reply.Err)
		case reply.Err != nil:
			return nil, unavailable(reply.Err)
		case reply.Left:
			t.revokeLeases(ctx, reply.Response.Lease)
		}
		return reply.Response, nil
	}
}
