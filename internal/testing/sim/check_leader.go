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

// A pairing is a worker with a free slot, and a job in one state that has a task for it.
type pairing struct {
	term   *term
	worker *member
	job    *book
	writes int
}

// mirrorAfter calls mirror, which is slow, after every batch that loses or invalidates output, and after one in eight
// of the others. After a retry the scheduler is incomplete until the reload, which has its own check.
func (c *checker) mirrorAfter(t *term, changes []model.Change) {
	has := func(verb string) bool {
		return slices.ContainsFunc(changes, func(change model.Change) bool { return change.Verb == verb })
	}
	if !has("retry") && (has("lose") || has("void") || c.w.chance(1.0/8)) {
		c.mirror(t)
	}
}

// mirror demands that a new leader would see the jobs as this one does.
func (c *checker) mirror(t *term) {
	if t.deposed() || t.behind() {
		return
	}
	loaded := sched.New(t.fence)
	c.w.store.Load(loaded.Observe)
	for _, j := range c.w.jobs {
		want, _ := loaded.Status(j.id)
		got, _ := t.sched.Status(j.id)
		if got.GetState() == model.State_STATE_RUNNING && want.GetState() == model.State_STATE_RUNNING {
			c.counted(c.books[j.id], got)
			stripUnstored(want)
			stripUnstored(got)
		}
		require(proto.Equal(want, got), "the mirror has drifted from the store\nloaded:   %v\nmirrored: %v", want, got)
	}
	c.w.reached["mirror compared"]++
}

// stripUnstored clears what a leader knows from workers' calls, or from records that are gone.
func stripUnstored(status *model.Status) {
	status.Waiting = ""
	for _, st := range status.Stages {
		st.Fraction, st.Stats.BytesIn, st.StartedAt, st.EndedAt = 0, 0, 0, 0
	}
}

// atRest is called now and then, while the leader knows all that is stored and has nothing to do.
func (c *checker) atRest(t *term) {
	idle := c.idleSlot(t)
	if idle != c.idle {
		c.idle, c.idleSince = idle, c.w.now
	} else if idle.job != nil {
		require(c.w.now-c.idleSince <= longestIdle, "%s has a free slot, and %s a task for it", idle.worker.Id, idle.job.Id)
	}
	c.w.over = c.unsettled() == ""
}

func (c *checker) idleSlot(t *term) pairing {
	for _, k := range c.w.workers {
		m := c.members[k.roster.ID()]
		if m == nil || !t.waiting(m.Id) || !k.able() || len(m.claims) >= int(m.Slots) || c.keptFree(m) {
			continue
		}
		for _, j := range c.w.jobs {
			if b := c.books[j.id]; b != nil && b.running() {
				if _, mayRest := b.struck[m.Id]; !mayRest && !b.mayBar && b.hasWork() {
					return pairing{t, m, b, b.writes}
				}
			}
		}
	}
	return pairing{}
}

// keptFree reports whether the worker's free slots may be idle for a task that must run alone.
func (c *checker) keptFree(m *member) bool {
	if slices.ContainsFunc(m.claims, func(held *claim) bool { return held.Isolated }) {
		return true
	}
	for _, b := range c.books {
		for _, tasks := range b.tasks {
			if b.running() && len(m.claims) > 0 && slices.ContainsFunc(tasks, task.awaitsEmptyWorker) {
				return true
			}
		}
	}
	return false
}

func (t task) pending() bool { return t.claims == [2]*claim{} && (t.winner == nil || t.winner.Lost) }

func (t task) awaitsEmptyWorker() bool { return t.pending() && len(t.died) >= maxDeaths-loneDeaths }

// hasWork reports whether a task is pending in every stage that could be worked on, since one is open at a time.
func (b *book) hasWork() (has bool) {
	for stage, tasks := range b.tasks {
		if b.needed(int32(stage)) && b.ready(int32(stage)) {
			has = slices.ContainsFunc(tasks, func(t task) bool { return t.pending() && (!t.awaitsEmptyWorker() || !b.runsIsolated()) })
			if !has {
				return false
			}
		}
	}
	return has
}

// runsIsolated reports whether the job has an isolated attempt, for which its other suspects must wait.
func (b *book) runsIsolated() bool {
	for _, tasks := range b.tasks {
		if slices.ContainsFunc(tasks, func(t task) bool { return t.claims[0] != nil && t.claims[0].Isolated }) {
			return true
		}
	}
	return false
}

// unsettled says what keeps the run from ending, if anything does.
func (c *checker) unsettled() string {
	for _, j := range c.w.jobs {
		if b := c.books[j.id]; b == nil || b.running() {
			return j.id + " has not ended"
		}
	}
	for _, k := range c.w.workers {
		if !k.dead && (!k.roster.Empty() || k.draining || c.members[k.roster.ID()] == nil) {
			return fmt.Sprint(k.name, " is neither gone nor an idle member")
		}
	}
	if c.w.clientCalls > 0 {
		return "a client has no answer"
	}
	return ""
}
