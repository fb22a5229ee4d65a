//go:build invariants

package sched

import (
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// checkInvariants panics if the scheduler's counts, queues and states disagree with the records that they are derived
// from. NextBatch calls it, and so it follows every event. It visits every task, which is why it is compiled in only with
// the build tag "invariants", as scripts/simulate does.
func (s *Scheduler) checkInvariants() {
	slots, queued, claims := 0, 0, 0
	for _, w := range s.workers {
		s.checkWorker(w)
		claims += len(w.claims)
		if w.isStored() {
			slots += int(w.Slots)
		}
		if w.queue != nil {
			queued++
		}
	}
	require(slots == s.slots, "the count of slots is the sum over the workers", "the cluster")
	for _, queue := range s.declined.queues {
		queued -= queue.Len()
		for e := queue.Front(); e != nil; e = e.Next() {
			w := e.Value.(*worker)
			require(w.room() == queue.key.room, "a worker that has declined is queued by its room", w.Id)
		}
	}
	require(queued == s.idle.Len(), "only workers with a lease wait for tasks", "the cluster")
	for _, j := range s.running {
		var inJob claimCounts
		for _, st := range j.stages {
			st.check(j, &inJob)
			claims -= st.claims.Len()
		}
		require(inJob == claimCounts{j.active, j.isolated, j.live}, "a job's counts of claims match its claims", j.Id)
		require(j.isolated <= 1, "a job has one isolated attempt at a time", j.Id)
	}
	require(claims == 0, "workers and running jobs have the same claims", "the cluster")
}

type claimCounts struct{ active, isolated, live int }

func (n *claimCounts) add(c *claim) {
	if !c.ended && c.runsCode() {
		n.live++
	}
	if c.report != nil {
		return
	}
	n.active++
	if c.Isolated {
		n.isolated++
	}
}

func (s *Scheduler) checkWorker(w *worker) {
	var counts claimCounts
	var used model.Amounts
	for _, c := range w.claims {
		counts.add(c)
		if !c.ended {
			used = used.Plus(c.job.stages[c.Stage].amounts)
		}
	}
	require(counts.active == w.active && counts.isolated == w.isolated, "a worker's counts of claims match its claims", w.Id)
	require(used == w.used, "what a worker has in use is what its claims need", w.Id)
	require(w.queue == nil || w.awaitsReply && w.isStored(), "only a worker that has joined and awaits a reply is offered tasks", w.Id)
	var emptiedFor *jobState
	awaitedBy := 0
	for _, j := range s.running {
		if j.awaitsEmpty.workers[w] {
			emptiedFor = j
		}
		if j.awaitsRoom.workers[w] {
			awaitedBy++
		}
	}
	require(w.emptiedFor == emptiedFor && w.awaitedBy == awaitedBy, "a worker is reserved only while a running job wants it", w.Id)
}

// check also adds the stage's claims to counts.
func (st *stage) check(j *jobState, counts *claimCounts) {
	var winners, lost int32
	claims, requeued := 0, 0
	for n := range st.tasks {
		t := &st.tasks[n]
		for _, c := range t.claims {
			if c == nil {
				continue
			}
			claims++
			counts.add(c)
			_, onWorker := c.worker.findClaim(c.Attempt)
			require(onWorker && c.worker.isStored(), "a claim belongs to a worker with a lease", c.Attempt)
			require(t.state != taskDone, "a task that is done has no claim", c.Attempt)
			require(!j.Sealed || !st.precedesCommit(), "a sealed job has no claim before its commit", c.Attempt)
		}
		require(t.state == t.stateFromRecords(), "a task's state matches its claims and its winner", j.Id)
		require(!t.needsWorker() || t.requeued || int32(n) >= st.next, "a task that needs a worker will be offered", j.Id)
		if t.winner.Exists() {
			winners++
		}
		if t.winner.Lost() {
			lost++
		}
		if t.requeued {
			requeued++
		}
	}
	require(winners == st.winners && lost == st.lost, "a stage's counts of winners match its tasks", j.Id)
	require(claims == st.claims.Len() && requeued == len(st.requeued), "a stage's lists match its tasks", j.Id)
}

func (st *stage) precedesCommit() bool {
	return st.Kind != model.Stage_KIND_COMMIT && st.Kind != model.Stage_KIND_CLEANUP
}

func (t *task) stateFromRecords() taskState {
	claimed := t.claims != [2]*claim{}
	switch {
	case !t.winner.Exists() && claimed:
		return taskRunning
	case !t.winner.Exists():
		return taskPending
	case !t.winner.Lost():
		return taskDone
	case claimed:
		return taskRerunning
	}
	return taskLost
}

// require takes the id of the job, worker or attempt that the invariant is about.
func require(holds bool, invariant, id string) {
	if !holds {
		panic(fmt.Sprintf("sched: broken invariant for %s: %s", id, invariant))
	}
}
