package sim

import (
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A task that kills its worker is stopped after maxDeaths, of which it must have run alone for isolatedDeaths.
const maxDeaths, isolatedDeaths = 8, 5

// crash kills the worker's process. Another starts in its place, with or without its files.
func (k *worker) crash() {
	k.exit("died")
	k.after(k.lag(2*leaseTTL), nil, func() {
		if k.chance(0.5) {
			k.bootOn(k.disk, k.machine)
		} else {
			k.boot(k.machine)
		}
	})
}

func (a *attempt) killWorker() {
	k := a.worker
	if a.killed {
		return
	}
	k.note("task killed its worker", a.String())
	if slices.ContainsFunc(k.running, func(other *attempt) bool { return other.Job != a.Job }) {
		k.reached["task killed another job's"]++
	}
	k.crash()
}

// checkIsolation demands that an attempt which should run alone really does.
func (c *checker) checkIsolation(a *attempt) {
	for _, other := range a.worker.running {
		require(other == a || other.killed || !a.Isolated && !other.Isolated, "%v starts beside %v, and one must run alone", a, other)
	}
	if a.Isolated {
		c.w.reached["ran alone"]++
	}
}

// mayRunAgain demands that a task is not run again once it has lost too many workers.
func (c *checker) mayRunAgain(b *jobHistory, v *model.Claim) {
	deaths := len(b.task(v.TaskID()).died)
	require(deaths < maxDeaths || b.Spec.Policy.MaxAttempts == 0 || b.survivedAlone,
		"%s is claimed for a task that has lost %d workers", v.Attempt, deaths)
}

// forgetDeaths forgets the deaths before a win.
func (c *checker) forgetDeaths(b *jobHistory, winner *model.Claim) {
	t := b.task(winner.TaskID())
	b.survivedAlone = b.survivedAlone || t.diedAlone() > 0
	t.diedBeforeWin = append(t.diedBeforeWin, t.died...)
	t.died = nil
	if winner.Isolated {
		c.w.reached["isolated attempt won"]++
	}
}

func (t task) diedAlone() (n int) {
	for _, lost := range t.died {
		if lost.Isolated {
			n++
		}
	}
	return n
}
