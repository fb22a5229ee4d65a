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

// A batch gathers changes that can share a transaction.
type batch struct {
	now     int64
	changes []model.Change
	// bytes is the size of its records, and it is full at limit.
	bytes, limit int
	// tasks and jobs have a change in the batch. A job that maps to true takes no more.
	tasks map[*task]bool
	jobs  map[*job]bool
	// given holds the job of each claim in the batch, by worker.
	given map[*worker][]*job
	// isolated holds the workers that are given a suspect.
	isolated map[*worker]bool
}

func (b *batch) full() bool { return len(b.changes) >= maxBatchChanges || b.bytes >= b.limit }

func (b *batch) add(change model.Change) {
	b.changes = append(b.changes, change)
	for _, record := range change.Put {
		b.bytes += proto.Size(record.Value)
	}
}

// addFor adds a change of one task.
func (b *batch) addFor(j *job, t *task, change model.Change) {
	b.tasks[t], b.jobs[j] = true, false
	b.add(change)
}

// addAlone adds a change that decides for the whole job, unless another of the job's is in the batch: the guards of
// both would see the state before either. In both cases the job takes no more, so that this one is first next time.
func (b *batch) addAlone(j *job, change model.Change) bool {
	_, shared := b.jobs[j]
	b.jobs[j] = true
	if !shared {
		b.add(change)
	}
	return !shared
}

// Plan returns the next batch of changes, or none if nothing is left to do.
func (s *Scheduler) Plan(now int64) []model.Change {
	b := &batch{
		now: now, limit: maxBatchBytes,
		tasks: map[*task]bool{}, jobs: map[*job]bool{}, given: map[*worker][]*job{}, isolated: map[*worker]bool{},
	}
	for len(s.joining) > 0 && !b.full() {
		w := s.joining[0]
		s.joining = s.joining[1:]
		b.add(model.Change{
			Verb: "join", If: []model.Compare{w.guard()},
			Put: []model.Record{{Table: model.Workers, Value: w.Worker, Lease: w.Lease}},
		})
	}
	b.limit = s.batchBytes
	if b.limit == 0 {
		return b.changes
	}
	s.makeRoom(now)
	s.planReports(b)
	s.planMigrations(b)
	for _, j := range s.running {
		s.reserveWorkers(j, now)
		if j.open() == nil && !b.full() {
			b.addAlone(j, s.end(j, model.State_STATE_SUCCEEDED, now))
		}
	}
	if s.planClaims(b) {
		s.planBackups(b)
	}
	return b.changes
}
