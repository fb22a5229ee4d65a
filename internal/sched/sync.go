package sched

import (
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Sync takes a worker's request, which lists all the attempts that it holds or has finished. The one reply comes later,
// from TakeUpdates or ReplyNow, unless the worker's lease has ended: then Sync returns it. lease is a new lease, for a
// worker that has none yet. fresh is false if the request was dropped, as one is that a newer request has overtaken.
func (s *Scheduler) Sync(request *model.SyncRequest, lease int64) (expired *model.SyncResponse, fresh bool) {
	s.syncs++
	w := s.workers[request.Worker.Id]
	heldLease := request.Worker.Lease
	switch {
	case heldLease != 0 && (w == nil || w.Lease != heldLease):
		return &model.SyncResponse{Fence: s.fence, Sequence: request.Sequence, Expired: true}, true
	case w == nil && lease == 0:
		// The caller saw a lease in LeaseOf, which has ended since. The worker's next request gets a new one.
		return nil, false
	case w == nil:
		w = &worker{Worker: proto.CloneOf(request.Worker)}
		w.Lease = lease
		s.workers[w.Id] = w
		s.joining = append(s.joining, w)
		s.noteArrival(w)
	case w.request != nil && request.Sequence <= w.request.Sequence:
		return nil, false
	}
	w.request = request
	w.heardAt = s.syncs
	w.awaitsReply = true
	s.takeConfirmation(w, request)

	matched := 0
	replyDue := false
	for _, held := range request.Held {
		if i, ok := w.findClaim(held.Attempt); ok {
			s.noteProgress(w.claims[i], held.Progress)
			replyDue = replyDue || s.stderrNeedsReply(w.claims[i])
			matched++
		}
	}
	for _, outcome := range request.Finished {
		if i, ok := w.findClaim(outcome.Claim.GetAttempt()); ok {
			w.claims[i].end()
			s.report(w.claims[i], outcome)
			matched++
		}
	}
	if request.Leaving {
		for _, c := range w.claims {
			s.report(c, &model.Outcome{Problem: model.Problemf(model.Problem_CLASS_ABANDONED, "the worker was stopped")})
		}
	}
	claimsDiffer := matched != len(w.claims) || matched != len(request.Held)+len(request.Finished)
	w.hasUpdate = claimsDiffer || heldLease == 0 || request.Leaving || len(request.Deleted) > 0 || w.recall || replyDue
	s.wake(w)
	return nil, true
}

// wake notes that a waiting worker may now be due a reply, or have a free slot.
func (s *Scheduler) wake(w *worker) {
	if !w.awaitsReply {
		return
	}
	s.woken = append(s.woken, w)
	if w.queue != &s.idle && w.isStored() {
		w.moveTo(&s.idle)
	}
}

// A Reply answers the newest request of a worker.
type Reply struct {
	Worker string
	*model.SyncResponse
}

// TakeUpdates returns the replies that are due, and the jobs that have ended since the last call.
func (s *Scheduler) TakeUpdates() (replies []Reply, ended []string) {
	for _, w := range s.woken {
		reportsStored := w.active == len(w.claims)
		joining := !w.isStored() && s.workers[w.Id] == w
		if w.awaitsReply && w.hasUpdate && reportsStored && !joining {
			replies = append(replies, Reply{w.Id, s.reply(w)})
		}
	}
	s.woken = s.woken[:0]
	ended = s.ended
	s.ended = nil
	return replies, ended
}

// ReplyNow answers a worker that has waited long enough, even if nothing has changed. It returns nil if the worker
// waits for no reply, or has not yet joined.
func (s *Scheduler) ReplyNow(id string) *model.SyncResponse {
	if w := s.workers[id]; w != nil && w.awaitsReply && w.isStored() {
		return s.reply(w)
	}
	return nil
}

// reply also takes the worker out of the queue for tasks until its next request, so a dead worker is given none.
func (s *Scheduler) reply(w *worker) *model.SyncResponse {
	w.awaitsReply = false
	w.repliedAt = s.now
	w.moveTo(nil)
	reply := &model.SyncResponse{Fence: s.fence, Sequence: w.request.Sequence, Lease: w.Lease, Expired: s.workers[w.Id] != w}
	reply.Recall, w.recall = w.recall, false
	for _, c := range w.claims {
		reply.Claims = append(reply.Claims, c.Claim)
		if s.wantsStderr(c) {
			reply.StderrWanted = append(reply.StderrWanted, c.Attempt)
		}
	}
	for _, id := range w.request.Jobs {
		j := s.jobs[id]
		if j == nil || j.Purged || j.State == model.State_STATE_SUCCEEDED {
			reply.ForgetJobs = append(reply.ForgetJobs, id)
		} else if j.needsFilesIn(w.Location.GetShuffleDir()) {
			reply.NeededJobs = append(reply.NeededJobs, id)
		}
		if j.isRunning() && !reply.Expired {
			reply.Unneeded = append(reply.Unneeded, j.unneededFiles(w)...)
		}
	}
	reply.Losers = s.losers(w)
	return reply
}
