package sim

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// Every job ends once the faults stop, but here that would be so under any order of tasks, since jobs are few. So the
// order itself is checked:
//
//   - No job is given a slot that a job of a higher priority could use.
//   - No job starves. While it holds no slot, there is a worker that meets its needs on which no job of its own priority
//     or a lower one overtakes it twice. To overtake is to be given a slot or an amount that the waiting job lacks.

// A wait lasts until the job, the leader or the set of workers changes.
type wait struct {
	writes, fleetChanges int
	fence                int64
}

// An overtaking is by a job, on a worker.
type overtaking struct{ job, worker string }

// planned checks a batch as it leaves the leader, if that knows all that is stored.
func (c *checker) planned(t *term, changes []model.Change) {
	if len(c.jobs) < 2 || t.deposed() || t.behind() {
		return
	}
	var claims []*model.Claim
	changed := map[*jobHistory]bool{}
	for _, change := range changes {
		changed[c.read(change).jobHistory] = true
		for _, record := range change.Put {
			if v, ok := record.Value.(*model.Claim); ok {
				claims = append(claims, v)
			}
		}
	}
	for _, v := range claims {
		m := c.members[v.Worker]
		for _, j := range c.w.jobs {
			if b := c.jobs[j.id]; b != nil && b.running() && !changed[b] && !b.mayWaitByChoice() {
				c.checkTurn(b, v, m, claims)
			}
		}
	}
}

// mayWaitByChoice reports whether the job may have found a worker slow, or may have a task that must run alone.
func (b *jobHistory) mayWaitByChoice() bool {
	return slices.ContainsFunc(b.tasks, func(tasks []task) bool {
		return slices.ContainsFunc(tasks, func(t task) bool { return t.awaitsEmptyWorker() || b.Spec.Policy.Backups && t.winner != nil })
	})
}

// checkTurn checks one of a batch's claims against another job, b.
func (c *checker) checkTurn(b *jobHistory, v *model.Claim, m *member, batch []*model.Claim) {
	own, taker := b.Spec.Policy.Priority, c.jobs[v.Job].Spec.Policy.Priority
	couldUse := c.owesSlot(b, m, c.room(m, batch...))
	require(!couldUse || own <= taker, "%s goes to %s, whose slot %s could use, with a higher priority", v.Attempt, m.Id, b.Id)
	if couldUse && own < taker {
		c.w.reached["priority went first"]++
	}
	if own < taker || b.claimCount() > 0 || len(b.failedOn) > 0 || b.mayExclude || b.mayBeAtLimit() {
		return
	}
	// An attempt that has ended holds nothing, though its claim goes only with this batch.
	unfinished := slices.DeleteFunc(slices.Clone(m.claims), func(held *claim) bool { return held.report != nil })
	room := c.room(&member{m.Worker, unfinished}, batch...)
	var needs *model.Resources
	takesWhatItLacks := func(stageNeeds *model.Resources) bool {
		needs = stageNeeds
		lacks, takes := needs.Unmet(room), c.needsOf(v)
		return needs.Fits(m.Offers) && (couldUse || min(lacks.Memory, takes.GetMemory()) > 0 ||
			min(lacks.Cores, takes.GetCores()) > 0 || min(lacks.Gpus, takes.GetGpus()) > 0)
	}
	if b.hasWork(takesWhatItLacks) {
		c.overtaken(b, needs, overtaking{v.Job, m.Id})
	}
}

func (c *checker) overtaken(b *jobHistory, needs *model.Resources, by overtaking) {
	if now := (wait{b.writes, c.fleetChanges, c.w.fence}); now != b.wait {
		b.wait, b.overtakings = now, map[overtaking]int{}
	}
	b.overtakings[by]++
	c.w.reached["overtaken"]++
	for _, m := range c.members {
		overtakesTwice := func(j *jobScenario) bool { return b.overtakings[overtaking{j.id, m.Id}] >= 2 }
		if needs.Fits(m.Offers) && !slices.ContainsFunc(c.w.jobs, overtakesTwice) {
			return
		}
	}
	require(false, "%s starves: it is overtaken again and again on every worker that meets its needs", b.Id)
}
