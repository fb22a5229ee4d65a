package sched

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// The leader lists the workers whose leases ended although they had not said that they were leaving. The list is only
// for people to read. It is not stored, so a new leader begins with an empty one.
const (
	maxDeadWorkers = 100
	deadListedFor  = 24 * time.Hour
)

// DeadWorkers returns the workers that have died lately and not come back, the latest first.
func (s *Scheduler) DeadWorkers(now int64) (listed []*model.DeadWorker) {
	for _, dead := range slices.Backward(s.dead) {
		if now-dead.DiedAt <= int64(deadListedFor) {
			listed = append(listed, dead)
		}
	}
	return listed
}

func (s *Scheduler) findDead(id string) *model.DeadWorker {
	if i := slices.IndexFunc(s.dead, func(dead *model.DeadWorker) bool { return dead.Worker.Id == id }); i >= 0 {
		return s.dead[i]
	}
	return nil
}

// noteArrival takes a new worker for the return of a dead one of its name. Several workers may share a name, so it
// replaces only one.
func (s *Scheduler) noteArrival(w *worker) {
	w.arrivedAt = s.syncs
	s.newestByName[w.Name] = w
	if i := slices.IndexFunc(s.dead, func(dead *model.DeadWorker) bool { return dead.Worker.Name == w.Name }); i >= 0 {
		s.dead = slices.Delete(s.dead, i, i+1)
	}
}

// noteDeparture lists a worker whose lease has ended. One that is restarted quickly is back before that, and is not listed.
func (s *Scheduler) noteDeparture(w *worker, now int64) {
	newest := s.newestByName[w.Name]
	if newest == w {
		delete(s.newestByName, w.Name)
	}
	isBack := newest != nil && newest.arrivedAt > w.heardAt
	if isBack || w.request.GetLeaving() {
		return
	}
	dead := &model.DeadWorker{Worker: proto.CloneOf(w.Worker), DiedAt: now}
	dead.Worker.Lease = 0
	s.dead = append(s.dead, dead)
	s.dead = s.dead[max(len(s.dead)-maxDeadWorkers, 0):]
}
