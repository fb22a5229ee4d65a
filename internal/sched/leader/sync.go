package leader

import (
	"container/list"
	"errors"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Hold is how long a Sync is held open when there is nothing new to tell the worker. It is a long poll.
const Hold = time.Second

// ErrAborted answers a Sync that the scheduler has no response for. The worker's next one will get a response.
var ErrAborted = errors.New("a newer Sync has replaced this one")

// A SyncCall is one Sync of a worker. The scheduler offers the worker tasks only while the call is held.
type SyncCall struct {
	Caller  Caller
	Request *model.SyncRequest
	// Reply is called once, or twice if the first reply has NeedsLease. It may not be called after Caller has given up.
	Reply func(SyncReply)

	// endEarly is set by EndHold.
	endEarly bool
	// deadline and element, which is in Loop.holds, are set when the hold begins.
	deadline time.Time
	element  *list.Element
}

// A SyncReply has one of Response, Err and NeedsLease.
type SyncReply struct {
	Response *model.SyncResponse
	// Left says that the worker is leaving and has no claim. The driver revokes Response.Lease before it responds.
	Left bool
	Err  error
	// NeedsLease asks the driver to have the store grant a lease, and to pass that to Granted.
	NeedsLease bool
}

// Sync takes a worker's call. It renews the worker's lease at once, even if the call must wait or fail.
func (l *Loop) Sync(c *SyncCall) {
	worker := c.Request.Worker
	l.leases.renew(worker.Lease)
	if l.storeFull != nil {
		c.Reply(SyncReply{Err: l.storeFull})
		return
	}
	l.enqueue(c.Caller, func() {
		// A worker that names no lease may only have missed the replies that gave it one. That lease is renewed instead:
		// otherwise it would end while the worker calls, and each call would cost a busy store two more writes.
		if worker.Lease == 0 && !l.leases.renew(l.sched.LeaseOf(worker.Id)) {
			c.Reply(SyncReply{NeedsLease: true})
			return
		}
		l.hold(c, 0)
	})
}

// Granted continues a call that needed a lease. On a slow disk a grant can outlast every call of the worker, so the
// worker joins even if the caller has given up, and its next call is told of the lease.
func (l *Loop) Granted(c *SyncCall, lease int64) {
	l.leases.join(lease)
	l.enqueue(nil, func() { l.hold(c, lease) })
}

// EndHold has a call answered without waiting for news. The driver must call it when the caller gives up, or else a
// worker that may be dead would still be offered tasks.
func (l *Loop) EndHold(c *SyncCall) {
	c.endEarly = true
	// A call that is not held yet needs no entry in the queue, where those of a long wait would pile up.
	if l.held[c.Request.Worker.Id] == c {
		l.enqueue(nil, func() { l.endHold(c) })
	}
}

func (l *Loop) hold(c *SyncCall, newLease int64) {
	expired, fresh := l.sched.Sync(c.Request, newLease)
	if expired != nil || !fresh {
		c.respond(expired)
		return
	}
	id := c.Request.Worker.Id
	l.release(id, nil)
	l.held[id] = c
	c.deadline = l.now.Add(Hold)
	c.element = l.holds.PushBack(c)
	if c.endEarly {
		l.endHold(c)
	}
}

func (l *Loop) endHold(c *SyncCall) {
	id := c.Request.Worker.Id
	if l.held[id] == c {
		l.release(id, l.sched.ReplyNow(id))
	}
}

func (l *Loop) endExpiredHolds() {
	for l.holds.Len() > 0 {
		oldest := l.holds.Front().Value.(*SyncCall)
		if l.now.Before(oldest.deadline) {
			return
		}
		l.endHold(oldest)
	}
}

// release answers a worker's held call, if it has one.
func (l *Loop) release(worker string, response *model.SyncResponse) {
	c := l.held[worker]
	if c == nil {
		return
	}
	delete(l.held, worker)
	l.holds.Remove(c.element)
	c.respond(response)
}

// respond aborts the call if response is nil.
func (c *SyncCall) respond(response *model.SyncResponse) {
	if response == nil {
		c.Reply(SyncReply{Err: ErrAborted})
		return
	}
	left := c.Request.Leaving && len(response.Claims) == 0 && !response.Expired
	c.Reply(SyncReply{Response: response, Left: left})
}
