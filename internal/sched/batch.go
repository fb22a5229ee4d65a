package sched

import (
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A batch stays well within what etcd takes in one request, whatever its last change holds.
const (
	maxBatchChanges = 512
	maxBatchBytes   = 768 << 10
)

// A batch gathers changes that can share a transaction. Each is decided on the state before any of them, so a task has
// at most one, and a change that affects a whole job is that job's only one.
type batch struct {
	now     int64
	changes []model.Change
	// bytes is the size of the batch's records, and it is full at limit.
	bytes, limit int
	// tasks holds the tasks that have a change in the batch.
	tasks map[*task]bool
	// jobs says what the batch holds for each job.
	jobs map[*jobState]jobChanges
	// failed holds the jobs that have a failure in the batch.
	failed []*jobState
	// assigned holds the stage of each claim in the batch, by worker.
	assigned map[*worker][]*stage
	// started counts those claims for each job that has a limit.
	started map[*jobState]int
	// isolatedWorkers and isolatedJobs have an isolated attempt among those claims.
	isolatedWorkers map[*worker]bool
	isolatedJobs    map[*jobState]bool
}

type jobChanges uint8

const (
	noChanges jobChanges = iota
	// taskChanges are changes of single tasks, which more of their kind may join.
	taskChanges
	// closedForBatch means that the job's next change must wait for the next batch.
	closedForBatch
)

// NextBatch returns the next batch of changes, or none if nothing is left to do.
func (s *Scheduler) NextBatch(now int64) []model.Change {
	s.checkInvariants()
	s.now = now
	s.forgetUnread()
	b := &batch{
		now: now, limit: maxBatchBytes,
		tasks: map[*task]bool{}, jobs: map[*jobState]jobChanges{}, assigned: map[*worker][]*stage{},
		isolatedWorkers: map[*worker]bool{}, isolatedJobs: map[*jobState]bool{}, started: map[*jobState]int{},
	}
	for len(s.joining) > 0 && !b.full() {
		w := s.joining[0]
		s.joining = s.joining[1:]
		b.add(model.Change{
			Verb: "join", If: []model.Compare{w.unchanged()},
			Put: []model.Record{{Table: model.Workers, Value: w.Worker, Lease: w.Lease}},
		})
	}
	// Workers may join even when the store has no space for anything else.
	b.limit = s.batchBytes
	if b.limit == 0 {
		return b.changes
	}
	s.preemptForStarvedJobs(b)
	s.planReports(b)
	s.planMigrations(b)
	for _, j := range s.running {
		s.reserveForSuspect(b, j)
		if j.currentStage() == nil && !b.full() {
			b.addJobChange(j, j.end(model.State_STATE_SUCCEEDED, now))
		}
	}
	mayBackUp := s.planClaims(b)
	if mayBackUp {
		s.planBackups(b)
	}
	return b.changes
}

func (b *batch) full() bool { return len(b.changes) >= maxBatchChanges || b.bytes >= b.limit }

func (b *batch) add(change model.Change) {
	b.changes = append(b.changes, change)
	for _, record := range change.Put {
		b.bytes += proto.Size(record.Value)
	}
}

func (b *batch) addTaskChange(j *jobState, t *task, change model.Change) {
	b.tasks[t] = true
	b.jobs[j] = taskChanges
	b.add(change)
}

// addJobChange adds a change that affects the whole job, unless the job has another in the batch, and reports whether it
// did. Either way the batch takes no more for the job, so a change that was left out is the first in the next batch.
func (b *batch) addJobChange(j *jobState, change model.Change) (added bool) {
	added = b.jobs[j] == noChanges
	b.jobs[j] = closedForBatch
	if added {
		b.add(change)
	}
	return added
}
