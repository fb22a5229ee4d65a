package sched

import (
	"math"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Policy.max_running bounds the attempts that run code. Claims are not enough to count them by: an attempt whose claim
// the leader has taken away runs until its worker has heard of that and killed it. So the job starts nothing until the
// worker confirms that. A new leader, or a retry, does not know which workers those are, and waits for all to confirm.
// Only the end of a lease stands in for a confirmation, so the attempts of a worker that is cut off are not counted.

func (j *jobState) isLimited() bool { return j.Spec.Policy.GetMaxRunning() > 0 }

// allowance is how many more attempts of the stage may be claimed.
func (b *batch) allowance(j *jobState, st *stage) int {
	switch {
	case !j.isLimited() || !st.Kind.RunsCode():
		return math.MaxInt
	case len(j.unconfirmed) > 0:
		return 0
	}
	return int(j.Spec.Policy.MaxRunning) - j.live - b.started[j]
}

// awaitConfirmation holds a limited job back until the worker has carried out its next reply.
func (j *jobState) awaitConfirmation(w *worker) {
	if !j.isLimited() {
		return
	}
	j.unconfirmed[w] = w.request.GetSequence()
	if !w.awaitsReply {
		j.unconfirmed[w]++
	}
}

// awaitEarlierAttempts is called when a job starts to run under this leader. Any worker may still be killing an attempt
// from before a retry. Otherwise only those may that were loaded from the store, and have not called yet.
func (s *Scheduler) awaitEarlierAttempts(j *jobState, retried bool) {
	if !j.isLimited() {
		return
	}
	for _, w := range s.workers {
		if w.isStored() && (retried || w.request == nil) {
			j.awaitConfirmation(w)
		}
	}
}

func (s *Scheduler) takeConfirmation(w *worker, request *model.SyncRequest) {
	// Every worker with a lease has had a reply, so one that names none is of a release that never does.
	cannotConfirm := request.Worker.Lease != 0 && request.ObeyedFence == 0
	for _, j := range s.running {
		sequence, awaited := j.unconfirmed[w]
		if awaited && (cannotConfirm || request.ObeyedFence == s.fence && request.ObeyedSequence >= sequence) {
			delete(j.unconfirmed, w)
		}
	}
}
