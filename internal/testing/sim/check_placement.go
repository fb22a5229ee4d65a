package sim

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// These checks take needs from the spec, and never from what the scheduler has put in a claim.

func (c *checker) needsOf(v *model.Claim) *model.Resources {
	return c.jobs[v.Job].specs[v.Revision].NeedsOf(v.Stage)
}

// checkOffers demands that all that really runs on the attempt's worker fits, the attempts that it is killing included.
func (c *checker) checkOffers(a *attempt) {
	var sum *model.Resources
	for _, other := range a.worker.running {
		if needs := c.needsOf(other.Claim); needs != nil {
			sum = sum.Plus(needs)
		}
	}
	require(sum.Fits(a.worker.offers), "%s is overcommitted: with %v it runs %v", a.worker.name, a, sum)
}

// checkClaimsFit demands the same of the worker's stored claims, but for those that it has reported.
func (c *checker) checkClaimsFit(m *member) {
	var sum *model.Resources
	for _, held := range m.claims {
		if needs := c.needsOf(held.Claim); needs != nil && held.report == nil {
			sum = sum.Plus(needs)
		}
	}
	require(sum.Fits(m.Offers), "%s is overcommitted: its claims need %v", m.Id, sum)
}

// checkMaxRunning counts what really runs, with or without a claim, on all workers that still have their leases.
func (c *checker) checkMaxRunning(b *jobHistory) {
	limit := int(b.Spec.Policy.MaxRunning)
	if limit == 0 {
		return
	}
	running, underThisLimit := 0, false
	for _, k := range c.w.workers {
		for _, a := range k.running {
			if a.Job == b.Id && a.stage().Kind.RunsCode() && !k.dead && c.members[a.Worker] != nil {
				running++
				underThisLimit = underThisLimit || a.Revision == b.Revision
			}
		}
	}
	require(running <= limit || !underThisLimit, "%s runs %d attempts, and its limit is %d", b.Id, running, limit)
	if running == limit {
		c.w.reached["ran at its limit"]++
	}
}

// room is what the worker's stored claims, and more, leave of its offers.
func (c *checker) room(m *member, more ...*model.Claim) *model.Resources {
	room := m.Offers
	for _, held := range m.claims {
		more = append(more, held.Claim)
	}
	for _, v := range more {
		if needs := c.needsOf(v); needs != nil && v.Worker == m.Id {
			room = room.Minus(needs)
		}
	}
	return room.Max(nil) // Nothing is less than none.
}

func usesAmounts(needs *model.Resources) bool {
	return needs.GetMemory()+int64(needs.GetCores()+needs.GetGpus()) > 0
}

// owesSlot reports whether the job has a task for a free slot of the worker, and no reason to pass that over.
func (c *checker) owesSlot(b *jobHistory, m *member, room *model.Resources) bool {
	fits := func(needs *model.Resources) bool {
		return needs.Fits(room) && (!usesAmounts(needs) || !c.mayBeReserved(m, room))
	}
	_, mayBackOff := b.failedOn[m.Id]
	return b.running() && !mayBackOff && !b.mayExclude && !b.mayBeAtLimit() && b.hasWork(fits)
}

// mayBeReserved reports whether a waiting task meets the worker, and lacks room there.
func (c *checker) mayBeReserved(m *member, room *model.Resources) bool {
	for _, b := range c.jobs {
		for stage, tasks := range b.tasks {
			needs := b.Spec.NeedsOf(int32(stage))
			if b.running() && needs.Fits(m.Offers) && !needs.Fits(room) && b.ready(int32(stage)) && slices.ContainsFunc(tasks, task.pending) {
				return true
			}
		}
	}
	return false
}

func (b *jobHistory) claimCount() (n int32) {
	for _, tasks := range b.tasks {
		for _, t := range tasks {
			for _, held := range t.claims {
				if held != nil {
					n++
				}
			}
		}
	}
	return n
}

func (b *jobHistory) mayBeAtLimit() bool {
	limit := b.Spec.Policy.MaxRunning
	return limit > 0 && (b.mayAwaitConfirmation || b.claimCount() >= limit)
}
