package sched

import (
	"container/list"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A worker is a worker's stored record, and what the leader keeps in memory about it until its lease ends.
type worker struct {
	*model.Worker
	// modRevision is that of its record. It is 0 before the record is stored, and after the lease has ended.
	modRevision int64
	// claims are oldest first.
	claims []*claim
	// active counts the claims whose attempts have not been reported, and isolated those that must have the worker to themselves.
	active, isolated int
	// used is what the claims need whose attempts may be running, or may yet start.
	used model.Amounts
	// emptiedFor is the job that has reserved the worker for a suspect, and awaitedBy counts those that have reserved room.
	emptiedFor *jobState
	awaitedBy  int

	// request is its newest one, and awaitsReply says that this has not been answered.
	request     *model.SyncRequest
	awaitsReply bool
	// arrivedAt and heardAt are Scheduler.syncs at the request with which it joined, and at its newest. They are 0 if that
	// went to an earlier leader.
	arrivedAt, heardAt int64
	// repliedAt is when it was last answered.
	repliedAt int64
	// hasUpdate says that a reply would tell it something new, such as that its claims are not those that it listed.
	hasUpdate bool
	// recall says that the next reply asks for its prefetched claims back.
	recall bool
	// queue is the scheduler's idle list, one of its declined ones, or nil, and element is the worker's entry in it.
	queue   *list.List
	element *list.Element
}

func (w *worker) isStored() bool { return w.modRevision != 0 }

// unchanged is the condition that the worker's record in the store is still the one in memory.
func (w *worker) unchanged() model.Compare {
	return model.Compare{Key: model.Key{Table: model.Workers, ID: w.Id}, ModRevision: w.modRevision}
}

// moveTo puts the worker at the back of a queue, or with nil in none.
func (w *worker) moveTo(queue *list.List) {
	if w.queue != nil {
		w.queue.Remove(w.element)
	}
	w.queue, w.element = queue, nil
	if queue != nil {
		w.element = queue.PushBack(w)
	}
}

func (w *worker) draining() bool { return w.request.GetDraining() || w.request.GetLeaving() }

func (w *worker) findClaim(attempt string) (int, bool) {
	return slices.BinarySearchFunc(w.claims, attempt, func(c *claim, attempt string) int {
		return model.CompareAttempts(c.Attempt, attempt)
	})
}

func (s *Scheduler) putWorker(record *model.Worker, modRevision int64) {
	w := s.workers[record.Id]
	if w == nil {
		w = &worker{}
		s.workers[record.Id] = w
	}
	w.Worker, w.modRevision = record, modRevision
	if w.Location != nil {
		previous := s.byShuffleDir[w.Location.ShuffleDir]
		if previous == nil || previous.modRevision < modRevision {
			s.byShuffleDir[w.Location.ShuffleDir] = w
		}
	}
	s.slots += int(w.Slots)
	s.wake(w)
}
