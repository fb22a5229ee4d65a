// Package sched decides what runs where. Events go in and changes to the store come out; there is no clock, goroutine,
// lock or I/O, so the same events always give the same changes.
//
// A Scheduler believes only what is stored. Its caller takes a batch from Plan, stores it, and tells Stored how that
// went before it does anything else. Stored updates the scheduler's mirror by the same path as a new leader's load.
package sched

import (
	"container/list"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Scheduler serves one leader for one fence. Times are Unix nanoseconds.
type Scheduler struct {
	// OwnWorkers says that this process starts the workers, so users are never asked to.
	OwnWorkers bool

	fence, serial int64
	// batchBytes is the size at which a batch is full.
	batchBytes int
	// space is how much of the store all jobs may take, and endedSpace how much those that have ended do.
	space, endedSpace int64

	jobs map[string]*job
	// ids holds every job's id, and running the jobs that have not ended, both in order.
	ids     []string
	running []*job

	workers map[string]*worker
	// holders has the newest stored worker of each Location.holder.
	holders map[string]*worker
	// slots is the sum over the workers that are stored.
	slots int
	// idle holds the workers that wait for a reply and may have room, longest wait first. Those that want nothing of what
	// is on offer move to passed, or each event would cost as much as there are workers that rest or cannot run some job.
	idle, passed list.List
	// joining and reports wait to be stored.
	joining []*worker
	reports []*claim

	// stirred holds the workers that may be due a reply, and ended the jobs that have ended, since the last News.
	stirred []*worker
	ended   []string
}

// New returns a scheduler that knows nothing yet.
func New(fence int64) *Scheduler {
	return &Scheduler{
		fence: fence, batchBytes: maxBatchBytes, space: noLimit,
		jobs: map[string]*job{}, workers: map[string]*worker{}, holders: map[string]*worker{},
	}
}

// Observe takes note of a stored record. Workers and jobs must come before the records that name them.
func (s *Scheduler) Observe(e model.Entry) {
	switch v := e.Value.(type) {
	case *model.Worker:
		s.putWorker(v, e.ModRevision)
	case *model.Job:
		s.putJob(v, e.ModRevision)
	case *model.Claim:
		s.putClaim(v, e.ModRevision)
	case *model.Outcome:
		switch j := s.jobs[v.Claim.Job]; {
		case !j.isRunning():
		case e.Table == model.Done:
			j.putWinner(v, e.ModRevision)
		default:
			j.putFailure(v)
		}
	}
}

// Stored takes the outcome of a batch: which changes were applied, and at what revision.
// A change is refused only if a worker's lease has ended, which WorkerGone must then be told.
func (s *Scheduler) Stored(changes []model.Change, applied []bool, revision int64) {
	for i, change := range changes {
		if !applied[i] {
			s.refused(change)
			continue
		}
		for _, key := range change.Delete {
			s.delete(key)
		}
		for _, span := range change.Clear {
			s.clear(span)
		}
		for _, record := range change.Put {
			s.Observe(model.Entry{Record: record, ModRevision: revision})
		}
	}
}

func (s *Scheduler) refused(change model.Change) {
	for _, record := range change.Put {
		if c, ok := record.Value.(*model.Claim); ok {
			s.jobs[c.Job].stages[c.Stage].requeue(c.Task)
		}
	}
}

func (s *Scheduler) delete(key model.Key) {
	if key.Table == model.Jobs {
		s.endedSpace -= s.jobs[key.ID].endedSpace
		delete(s.jobs, key.ID)
		i, _ := slices.BinarySearch(s.ids, key.ID)
		s.ids = slices.Delete(s.ids, i, i+1)
		return
	}
	for _, c := range s.jobs[key.ID].task(key.TaskID).claims {
		if c != nil && c.key() == key {
			s.removeClaim(c)
		}
	}
}

// clear mirrors the deletion of a span. While a job runs, its spans are whole stages.
func (s *Scheduler) clear(span model.KeyRange) {
	j := s.jobs[span.Job]
	if !j.isRunning() {
		return
	}
	for _, st := range j.stages[span.From.Stage:span.To.Stage] {
		if span.Table == model.Done {
			j.forgetWinners(st)
			continue
		}
		for st.claims.Len() > 0 {
			s.releaseClaim(st.claims.Front().Value.(*claim))
		}
	}
}
