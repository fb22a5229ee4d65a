package sched

import (
	"container/list"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
)

type worker struct {
	*model.Worker
	// stored is the revision of its record, or 0 while it joins.
	stored int64
	// claims are oldest first, and load counts those that it has not reported.
	claims []*claim
	load   int
	// alone counts those of its load that must have the worker to themselves.
	alone int
	// reserved says that it takes nothing but the suspect of the job that has reserved it.
	reserved bool

	// request is its newest one, and asking says that this has not been answered.
	request *model.SyncRequest
	asking  bool
	// news says that its claims are not what the request listed.
	news bool
	// place is its element of queue, which is the scheduler's idle or passed, or nil.
	queue *list.List
	place *list.Element
}

// waitIn moves the worker to the back of a queue, or out of both.
func (w *worker) waitIn(queue *list.List) {
	if w.queue != nil {
		w.queue.Remove(w.place)
	}
	w.queue, w.place = queue, nil
	if queue != nil {
		w.place = queue.PushBack(w)
	}
}

func (w *worker) guard() model.Compare {
	return model.Compare{Key: model.Key{Table: model.Workers, ID: w.Id}, ModRevision: w.stored}
}

// canRun reports whether the worker may be given tasks of the job, now or after a rest.
func (w *worker) canRun(j *job) bool {
	return w.stored != 0 && !w.draining() && slices.Contains(w.Formats, j.Spec.Format) &&
		(j.Spec.Platform == "" || j.Spec.Platform == w.Platform) &&
		(j.Spec.Shuffle != model.Shuffle_SHUFFLE_WORKERS || w.Location != nil)
}

func (w *worker) draining() bool { return w.request.GetDraining() || w.request.GetLeaving() }

func (w *worker) find(attempt string) (int, bool) {
	return slices.BinarySearchFunc(w.claims, attempt, func(c *claim, attempt string) int {
		return model.CompareAttempts(c.Attempt, attempt)
	})
}

type claim struct {
	*model.Claim
	stored int64
	job    *job
	worker *worker
	// listed is its element of the stage's claims, and nil once it has left the store.
	listed   *list.Element
	progress *model.Progress
	// report is how the attempt ended, and queued says that the scheduler's reports hold the claim.
	report *model.Outcome
	queued bool
	// otherSources belongs to the report, but is not stored with it.
	otherSources []*model.Claim
	// backedUp says that it has had a backup, and gets no other.
	backedUp bool
}

func (c *claim) key() model.Key { return model.ClaimKey(c.Job, c.TaskID(), c.Copy) }

// Sync takes a worker's request, for which News or Answer will give one reply. It returns a reply at once only if the
// worker's lease has ended. lease is a new one, for a worker that has none. An old request is dropped, and is not fresh.
func (s *Scheduler) Sync(request *model.SyncRequest, lease int64) (expired *model.SyncResponse, fresh bool) {
	w := s.workers[request.Worker.Id]
	switch held := request.Worker.Lease; {
	case held != 0 && (w == nil || w.Lease != held):
		return &model.SyncResponse{Fence: s.fence, Sequence: request.Sequence, Expired: true}, true
	case w == nil && lease == 0: // The one that LeaseOf named has ended since. Its next request gets another.
		return nil, false
	case w == nil:
		w = &worker{Worker: proto.CloneOf(request.Worker)}
		w.Lease = lease
		s.workers[w.Id] = w
		s.joining = append(s.joining, w)
	case w.request != nil && request.Sequence <= w.request.Sequence:
		return nil, false
	}
	w.request, w.asking = request, true

	known := 0
	for _, held := range request.Held {
		if i, ok := w.find(held.Attempt); ok {
			w.claims[i].progress = held.Progress
			known++
		}
	}
	for _, outcome := range request.Finished {
		if i, ok := w.find(outcome.Claim.GetAttempt()); ok {
			s.report(w.claims[i], outcome)
			known++
		}
	}
	if request.Leaving {
		for _, c := range w.claims {
			s.report(c, &model.Outcome{Problem: model.Problemf(model.Problem_CLASS_ABANDONED, "the worker was stopped")})
		}
	}
	w.news = known != len(w.claims) || known != len(request.Held)+len(request.Finished) ||
		request.Worker.Lease == 0 || request.Leaving || len(request.Deleted) > 0
	s.stir(w)
	return nil, true
}

// LeaseOf returns the lease that a worker was given, or 0.
func (s *Scheduler) LeaseOf(id string) int64 {
	if w := s.workers[id]; w != nil {
		return w.Lease
	}
	return 0
}

// stir notes that the worker may now be due a reply, or have room for work.
func (s *Scheduler) stir(w *worker) {
	if !w.asking {
		return
	}
	s.stirred = append(s.stirred, w)
	if w.queue != &s.idle && w.stored != 0 {
		w.waitIn(&s.idle)
	}
}

// A Reply answers the newest request of a worker.
type Reply struct {
	Worker string
	*model.SyncResponse
}

// TakeUpdates returns the replies that are due, and the jobs that have ended since the last call.
func (s *Scheduler) TakeUpdates() (replies []Reply, ended []string) {
	for _, w := range s.stirred {
		reportsStored := w.load == len(w.claims)
		if w.asking && w.news && reportsStored && (w.stored != 0 || s.workers[w.Id] != w) {
			replies = append(replies, Reply{w.Id, s.answer(w)})
		}
	}
	ended, s.stirred, s.ended = s.ended, s.stirred[:0], nil
	return replies, ended
}

// ReplyNow replies to a worker that has waited long enough, with or without news. It is nil if there is nothing to answer.
func (s *Scheduler) ReplyNow(id string) *model.SyncResponse {
	if w := s.workers[id]; w != nil && w.asking && w.stored != 0 {
		return s.answer(w)
	}
	return nil
}

// answer also ends the offer of work: a worker that has died asks no more, and so is given nothing.
func (s *Scheduler) answer(w *worker) *model.SyncResponse {
	w.asking = false
	w.waitIn(nil)
	reply := &model.SyncResponse{Fence: s.fence, Sequence: w.request.Sequence, Lease: w.Lease, Expired: s.workers[w.Id] != w}
	for _, c := range w.claims {
		reply.Claims = append(reply.Claims, c.Claim)
	}
	for _, id := range w.request.Jobs {
		if j := s.jobs[id]; j == nil || j.Purged || j.State == model.State_STATE_SUCCEEDED {
			reply.ForgetJobs = append(reply.ForgetJobs, id)
		} else if j.needs(w.Location.GetShuffleDir()) {
			reply.NeededJobs = append(reply.NeededJobs, id)
		}
		if j := s.jobs[id]; j.isRunning() && !reply.Expired {
			reply.Unneeded = append(reply.Unneeded, j.spent(w)...)
		}
	}
	reply.Losers = s.losers(w)
	return reply
}

// LeaseEnded mirrors the end of a worker's lease, with which the store deleted its record and its claims.
func (s *Scheduler) LeaseEnded(id string) {
	w := s.workers[id]
	if w == nil || w.stored == 0 {
		return
	}
	for _, j := range s.running {
		j.excuseFiles(w)
		j.cancelSweep(id)
		delete(j.rests, id)
		delete(j.slow, id)
		delete(j.barred, id)
	}
	for _, c := range slices.Clone(w.claims) {
		problem := model.Problemf(model.Problem_CLASS_WORKER_LOST, "the worker %s stopped answering", w.Name)
		if c.Isolated {
			problem.Message += " while it ran only this task"
		}
		s.releaseClaim(c)
		s.enqueue(c, c.outcome(problem))
	}
	if holder := w.Location.GetShuffleDir(); s.holders[holder] == w {
		delete(s.holders, holder)
	}
	delete(s.workers, id)
	s.slots -= int(w.Slots)
	w.stored, w.news = 0, true
	w.waitIn(nil)
	s.stir(w)
}

func (s *Scheduler) putWorker(record *model.Worker, revision int64) {
	w := s.workers[record.Id]
	if w == nil {
		w = &worker{}
		s.workers[record.Id] = w
	}
	w.Worker, w.stored = record, revision
	if at := w.Location; at != nil && (s.holders[at.ShuffleDir] == nil || s.holders[at.ShuffleDir].stored < revision) {
		s.holders[at.ShuffleDir] = w
	}
	s.slots += int(w.Slots)
	s.stir(w)
}

func (s *Scheduler) putClaim(record *model.Claim, revision int64) {
	j, w := s.jobs[record.Job], s.workers[record.Worker]
	c := &claim{Claim: record, stored: revision, job: j, worker: w}
	st := j.stages[c.Stage]
	c.listed = st.claims.PushBack(c)
	st.began(record)
	st.tasks[c.Task].claims[c.Copy] = c
	if first := st.tasks[c.Task].claims[0]; first != nil && first != c {
		first.backedUp = true
	}
	i, _ := w.find(c.Attempt)
	w.claims = slices.Insert(w.claims, i, c)
	c.weigh(+1)
	j.starvedSince = 0
	w.news = true
	s.stir(w)
}

// releaseClaim is removeClaim where no outcome follows to requeue the task.
func (s *Scheduler) releaseClaim(c *claim) {
	s.removeClaim(c)
	c.job.stages[c.Stage].requeue(c.Task)
}

func (s *Scheduler) removeClaim(c *claim) {
	st, w := c.job.stages[c.Stage], c.worker
	st.claims.Remove(c.listed)
	c.listed = nil
	st.tasks[c.Task].claims[c.Copy] = nil
	i, _ := w.find(c.Attempt)
	w.claims = slices.Delete(w.claims, i, i+1)
	if c.report == nil {
		c.weigh(-1)
	}
	w.news = true
	s.stir(w)
}

func (c *claim) weigh(n int) {
	c.worker.load += n
	c.job.load += n
	if c.Isolated {
		c.worker.alone += n
	}
}
