package sim

import (
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
)

// longestIdle allows for a slow worker that leaves the first pick to others.
const longestIdle = 350 * time.Millisecond

// A missedAssignment is a worker with a free slot, and a job that has a task for it. writes tells the job's states apart.
type missedAssignment struct {
	term   *term
	worker *member
	job    *jobHistory
	writes int
}

// maybeCompareWithStore makes the slow comparison after every batch that loses or invalidates output, and after one in
// eight of the others. After a retry the scheduler is incomplete until the reload, which has its own check.
func (c *checker) maybeCompareWithStore(t *term, changes []model.Change) {
	has := func(verb string) bool {
		return slices.ContainsFunc(changes, func(change model.Change) bool { return change.Verb == verb })
	}
	if !has("retry") && (has("lose") || has("void") || c.w.chance(1.0/8)) {
		c.compareWithStore(t)
	}
}

// compareWithStore demands that a new leader would see the jobs as this one does.
func (c *checker) compareWithStore(t *term) {
	if t.deposed() || t.behind() {
		return
	}
	loaded := sched.New(t.fence)
	c.w.store.Load(loaded.Observe)
	for _, j := range c.w.jobs {
		want, _ := loaded.Status(j.id)
		got, _ := t.sched.Status(j.id)
		if got.GetState() == model.State_STATE_RUNNING && want.GetState() == model.State_STATE_RUNNING {
			c.checkCounters(c.jobs[j.id], got)
			stripUnstored(want)
			stripUnstored(got)
		}
		require(proto.Equal(want, got), "the scheduler differs from the store\nloaded:  %v\nrunning: %v", want, got)
	}
	c.w.reached["compared with the store"]++
}

// stripUnstored clears what a leader knows from workers' calls, or from records that are gone.
func stripUnstored(status *model.Status) {
	status.Waiting, status.UnfitWorkers = "", nil
	for _, st := range status.Stages {
		st.Attempts -= st.Running // Only a worker can say that a prefetched claim has started.
		st.Running = 0
		if st.Kind == model.Stage_KIND_COMMIT && !status.Unsealed {
			st.Attempts = max(st.Attempts, 1) // A sealed job shows one, whether or not that runs.
		}
		st.Fraction = 0
		st.Stats.BytesIn = 0
		st.StartedAt = 0
		st.EndedAt = 0
	}
}

// leaderIdle is called now and then, while the leader knows all that is stored and has nothing to do.
func (c *checker) leaderIdle(t *term) {
	idle := c.idleSlot(t)
	if idle != c.idle {
		c.idle = idle
		c.idleSince = c.w.now
	} else if idle.job != nil {
		require(c.w.now-c.idleSince <= longestIdle, "%s has a free slot, and %s a task for it", idle.worker.Id, idle.job.Id)
	}
	c.w.over = c.unfinished() == ""
}

func (c *checker) idleSlot(t *term) missedAssignment {
	for _, k := range c.w.workers {
		m := c.members[k.state.ID()]
		if m == nil || !t.waiting(m.Id) || !k.usable() || len(m.claims) >= int(m.Slots) || c.reservedForIsolation(m) {
			continue
		}
		for _, j := range c.w.jobs {
			if b := c.jobs[j.id]; b != nil && b.running() && c.owesSlot(b, m, c.room(m)) {
				return missedAssignment{t, m, b, b.writes}
			}
		}
	}
	return missedAssignment{}
}

// reservedForIsolation reports whether the worker's free slots may be idle for a task that must run alone.
func (c *checker) reservedForIsolation(m *member) bool {
	if slices.ContainsFunc(m.claims, func(held *claim) bool { return held.Isolated }) {
		return true
	}
	for _, b := range c.jobs {
		for _, tasks := range b.tasks {
			if b.running() && len(m.claims) > 0 && slices.ContainsFunc(tasks, task.awaitsEmptyWorker) {
				return true
			}
		}
	}
	return false
}

func (t task) pending() bool { return t.claims == [2]*claim{} && (t.winner == nil || t.winner.Lost) }

func (t task) awaitsEmptyWorker() bool { return t.pending() && len(t.died) >= maxDeaths-isolatedDeaths }

// hasWork reports whether a task is pending in every stage that could be worked on, since one is open at a time.
// The needs of each must pass the test.
func (b *jobHistory) hasWork(test func(needs *model.Resources) bool) (has bool) {
	for stage, tasks := range b.tasks {
		if b.needed(int32(stage)) && b.ready(int32(stage)) {
			has = slices.ContainsFunc(tasks, func(t task) bool { return t.pending() && (!t.awaitsEmptyWorker() || !b.runsIsolated()) })
			if !has || !test(b.Spec.NeedsOf(int32(stage))) {
				return false
			}
		}
	}
	return has
}

// runsIsolated reports whether the job has an isolated attempt, for which its other tasks that need isolation must wait.
func (b *jobHistory) runsIsolated() bool {
	for _, tasks := range b.tasks {
		if slices.ContainsFunc(tasks, func(t task) bool { return t.claims[0] != nil && t.claims[0].Isolated }) {
			return true
		}
	}
	return false
}

// unfinished says what keeps the run from ending, if anything does.
func (c *checker) unfinished() string {
	for _, j := range c.w.jobs {
		if b := c.jobs[j.id]; b == nil || b.running() {
			return j.id + " has not ended"
		}
	}
	for _, k := range c.w.workers {
		if !k.dead && (!k.state.Empty() || k.draining || c.members[k.state.ID()] == nil) {
			return fmt.Sprint(k.name, " is neither gone nor an idle member")
		}
	}
	if c.w.clientCalls > 0 {
		return "a client has no answer"
	}
	return ""
}
