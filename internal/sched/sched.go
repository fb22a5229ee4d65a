// Package sched decides which worker runs which task. Events go in, and changes for the store come out. It must never
// know of a clock, a goroutine, a lock or I/O, so that the same events always give the same changes.
//
// A Scheduler keeps a copy of the store's records in memory, and acts only on what is stored. The leader's loop
// (package leader) takes a batch of changes from NextBatch, has it written to the store, and passes the result to Stored
// before it calls anything else. Stored updates the copy through Observe, which is also how a new leader loads it.
//
// Where to start reading:
//
//	task.go           a task's states and their transitions
//	sync.go           a worker's request, and the reply to it
//	batch.go          what goes into a batch
//	assign.go         which worker is given which task
//	needs.go          which workers a task fits (reserve.go, if small tasks are in its way)
//	report.go         what happens when an attempt ends (failure.go, if it failed)
//	lease.go          what happens when a worker's lease ends
//	fetch_failure.go  what happens when map output cannot be fetched
//	running.go        which attempts run, and how their stderr reaches those who read it
//	invariants.go     what is always true of all this state
package sched

import (
	"container/list"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A Scheduler serves one leader for one term. Times are Unix nanoseconds.
type Scheduler struct {
	// OwnWorkers says that this process starts the workers, so a status never asks the user to start one.
	OwnWorkers bool

	// The term's fencing token and the number of claims made so far give each attempt a unique name.
	fence, serial int64
	// now is the time of the latest batch.
	now int64
	// logSerial numbers what readers of stderr have to hear of.
	logSerial int64
	// batchBytes is the size at which a batch is full.
	batchBytes int
	// spaceLimit is how many bytes of the store all jobs may take.
	spaceLimit int64
	// endedSpace is how many bytes of the store the jobs that have ended take.
	endedSpace int64

	jobs map[string]*jobState
	// jobIDs holds every job's id, in order.
	jobIDs []string
	// running holds the jobs that have not ended, highest priority first, and then in the order of their ids.
	running []*jobState

	workers map[string]*worker
	// byShuffleDir holds, for each shuffle directory, the worker that joined with it last.
	byShuffleDir map[string]*worker
	// slots is the sum over the workers that have joined.
	slots int
	// idle holds the workers that wait for a reply and may have a free slot, longest wait first.
	idle     list.List
	declined declined
	// prefetching holds the workers that have claims beyond their slots, and perhaps some that no longer do.
	prefetching map[*worker]bool
	// waitsScannedAt is when they were last checked for claims that have waited long.
	waitsScannedAt int64

	// dead holds the workers that have died, oldest first, and newestByName the worker of each name that joined last.
	dead         []*model.DeadWorker
	newestByName map[string]*worker
	// syncs counts workers' requests, which puts them in an order.
	syncs int64

	// joining and reports wait for NextBatch to put them in a batch.
	joining []*worker
	reports []*claim

	// woken holds the workers that may be due a reply, and ended the jobs that have ended. TakeUpdates empties both.
	woken []*worker
	ended []string
}

// New returns a scheduler that knows no records yet.
func New(fence int64) *Scheduler {
	return &Scheduler{
		fence: fence, batchBytes: maxBatchBytes, spaceLimit: noLimit,
		jobs: map[string]*jobState{}, workers: map[string]*worker{}, byShuffleDir: map[string]*worker{},
		declined: declined{byKey: map[declinedKey]*declinedQueue{}}, prefetching: map[*worker]bool{},
		newestByName: map[string]*worker{},
	}
}

// Observe copies a stored record into memory. Workers and jobs must come before the records that name them.
func (s *Scheduler) Observe(e model.Entry) {
	switch v := e.Value.(type) {
	case *model.Worker:
		s.putWorker(v, e.ModRevision)
	case *model.Job:
		s.putJob(v, e.ModRevision)
	case *model.Claim:
		s.putClaim(v, e.ModRevision)
	case *model.Outcome:
		j := s.jobs[v.Claim.Job]
		switch {
		case !j.isRunning():
		case e.Table == model.Done:
			j.putWinner(e)
		default:
			j.putFailure(v)
		}
	}
}

// Stored takes the result of writing a batch: which changes the store applied, and at what revision of the store.
// The store refuses a change only if a worker's lease has ended, and the caller must then call LeaseEnded.
func (s *Scheduler) Stored(changes []model.Change, applied []bool, storeRevision int64) {
	for i, change := range changes {
		if !applied[i] {
			s.requeueRefused(change)
			continue
		}
		for _, key := range change.Delete {
			s.deleteKey(key)
		}
		for _, keys := range change.Clear {
			s.deleteRange(keys)
		}
		for _, record := range change.Put {
			s.Observe(model.Entry{Record: record, ModRevision: storeRevision})
		}
	}
}

// requeueRefused offers a task again if the store refused its claim.
func (s *Scheduler) requeueRefused(change model.Change) {
	for _, record := range change.Put {
		if c, ok := record.Value.(*model.Claim); ok {
			s.jobs[c.Job].stages[c.Stage].requeue(c.Task)
		}
	}
}

// deleteKey forgets a job or a claim. No other record is deleted by its key.
func (s *Scheduler) deleteKey(key model.Key) {
	if key.Table == model.Jobs {
		s.endedSpace -= s.jobs[key.ID].endedSpace
		delete(s.jobs, key.ID)
		i, _ := slices.BinarySearch(s.jobIDs, key.ID)
		s.jobIDs = slices.Delete(s.jobIDs, i, i+1)
		return
	}
	for _, c := range s.jobs[key.ID].task(key.TaskID).claims {
		switch {
		case c == nil || c.key() != key:
		case c.Check: // One that has passed stores no outcome.
			s.releaseClaim(c)
		default:
			s.removeClaim(c)
		}
	}
}

// deleteRange forgets a range of winners or claims. While a job runs, its ranges are always whole stages.
func (s *Scheduler) deleteRange(keys model.KeyRange) {
	j := s.jobs[keys.Job]
	if !j.isRunning() {
		return
	}
	for _, st := range j.stages[keys.From.Stage:keys.To.Stage] {
		if keys.Table == model.Done {
			j.forgetWinners(st)
			continue
		}
		for st.claims.Len() > 0 {
			s.releaseClaim(st.claims.Front().Value.(*claim))
		}
	}
}
