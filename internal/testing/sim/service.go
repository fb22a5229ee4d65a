package sim

import (
	"errors"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
	"github.com/sheaf-mr/sheaf/internal/sched/leader"
)

// givesUpWhen is a leader.Caller.
type givesUpWhen func() bool

func (gaveUp givesUpWhen) Err() error {
	if gaveUp() {
		return errors.New("the caller has given up")
	}
	return nil
}

var patient = givesUpWhen(func() bool { return false })

// A syncCall is a worker's Sync that has reached a term.
type syncCall struct {
	leader.SyncCall
	// send responds to the worker. A nil response is an error.
	send func(*model.SyncResponse)
}

func (t *term) sync(request *model.SyncRequest, send func(*model.SyncResponse)) {
	hungUp := false
	call := &syncCall{send: send}
	call.SyncCall = leader.SyncCall{
		Caller:  givesUpWhen(func() bool { return hungUp }),
		Request: request,
		Reply:   func(reply leader.SyncReply) { t.replied(call, reply) },
	}
	t.syncs = append(t.syncs, call)
	t.heardAt[request.Worker.Lease] = t.leaseTicks
	t.loop.Sync(&call.SyncCall)
	if t.injects(t.delay / 2) { // As when a certificate is revoked.
		t.loop.EndHold(&call.SyncCall)
	}
	if t.injects(t.drop / 2) {
		t.after(t.lag(leader.Hold), &t.process, func() {
			t.reached["caller hung up"]++
			hungUp = true
			t.forget(call)
			t.loop.EndHold(&call.SyncCall)
			t.advance()
		})
	}
	t.advance()
}

func (t *term) forget(call *syncCall) {
	t.syncs = slices.DeleteFunc(t.syncs, func(other *syncCall) bool { return other == call })
}

func (t *term) replied(call *syncCall, reply leader.SyncReply) {
	if reply.NeedsLease {
		var lease int64
		t.callStore(func() { lease = t.store.Grant() }, func() {
			t.heardAt[lease] = t.leaseTicks
			t.loop.Granted(&call.SyncCall, lease)
			t.advance()
		})
		return
	}
	t.forget(call)
	if reply.Response != nil {
		t.check.replySent(t, call.Request, reply.Response)
	}
	if reply.Left {
		t.revokeLease(reply.Response.Lease, func() { call.send(reply.Response) })
		return
	}
	call.send(reply.Response)
}

// waiting reports whether a worker has a Sync open at this term.
func (t *term) waiting(worker string) bool {
	return slices.ContainsFunc(t.syncs, func(call *syncCall) bool { return call.Request.Worker.Id == worker })
}

// readWinners answers with none if it cannot give all, and fails unless the store confirms the fence.
func (t *term) readWinners(c *model.Claim, stage int32, reply func(*model.ReadJobResponse)) {
	t.loop.Query(patient, func(scheduler *sched.Scheduler) {
		if t.deposed() {
			t.note("winners asked of a deposed leader", c.Attempt)
			reply(nil)
			return
		}
		winners, _ := scheduler.Winners(c.Job, model.TaskID{Stage: stage})
		reply(&model.ReadJobResponse{Winners: winners})
	})
	t.advance()
}
