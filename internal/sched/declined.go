package sched

import (
	"container/list"
	"slices"
	"strings"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// declined holds the waiting workers that could take none of the tasks on offer. They are tried again only every
// scanEvery, or else each event would take time for every worker that backs off or cannot run some job. Those with the
// same labels and the same room share a queue, so that one comparison passes over all that a task does not fit.
type declined struct {
	// queues are in the order in which they were made, and each has its longest wait first.
	queues []*declinedQueue
	byKey  map[declinedKey]*declinedQueue
}

type declinedQueue struct {
	list.List
	key declinedKey
}

// A worker's key cannot change while it is in a queue, since whatever changes its room also wakes it.
type declinedKey struct {
	room   model.Amounts
	labels string
}

func (d *declined) add(w *worker) {
	key := declinedKey{w.room(), strings.Join(w.Offers.GetLabels(), ",")}
	queue := d.byKey[key]
	if queue == nil {
		queue = &declinedQueue{key: key}
		d.byKey[key] = queue
		d.queues = append(d.queues, queue)
	}
	w.moveTo(&queue.List)
}

func (d *declined) dropEmptyQueues() {
	d.queues = slices.DeleteFunc(d.queues, func(queue *declinedQueue) bool {
		if queue.Len() == 0 {
			delete(d.byKey, queue.key)
		}
		return queue.Len() == 0
	})
}

func (q *declinedQueue) first() *worker { return q.Front().Value.(*worker) }

// fits reports whether the queue's workers meet the stage's needs, and have room for a task.
func (q *declinedQueue) fits(st *stage) bool {
	return q.Len() > 0 && st.amounts.FitsIn(q.key.room) && q.first().meets(st)
}

// offerToDeclined tries those workers again for the offers whose time has come, and returns the offers that are left.
func (s *Scheduler) offerToDeclined(b *batch, offers []*offer) []*offer {
	var due []*offer
	for _, o := range offers {
		if b.now-o.stage.reofferedAt >= int64(scanEvery) {
			due = append(due, o)
		}
	}
	if len(due) == 0 {
		return offers
	}
	s.declined.dropEmptyQueues()
	for _, queue := range s.declined.queues {
		fits := func(o *offer) bool { return queue.fits(o.stage) }
		for n := queue.Len(); n > 0 && !b.full() && slices.ContainsFunc(due, fits); n-- {
			// The other offers are made too, since one of them may come first and reserve the worker.
			offers = s.offerTo(b, queue.first(), offers, false)
			due = b.remaining(due)
		}
	}
	if !b.full() {
		for _, o := range due {
			o.stage.reofferedAt = b.now
		}
	}
	return offers
}
