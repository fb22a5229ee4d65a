package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
	"github.com/sheaf-mr/sheaf/internal/sched/leader"
)

const (
	// retention stands in for model.Retention.
	retention = 3 * time.Second
	// quota is so large that no job is refused.
	quota = 1 << 40
)

var errTimedOut = errors.New("the store did not answer in time")

// A term drives the real leader.Loop, as package coord does, with simulated time and a simulated store.
type term struct {
	*world
	process
	name  string
	fence int64
	skew  time.Duration
	loop  *leader.Loop
	// usedSpace is what the store claims to hold.
	usedSpace int64
	// busy says that a write or a reload is in flight.
	busy bool
	// syncs holds the calls whose workers wait for an answer.
	syncs []*syncCall
	// lastDepartureAt is when the watch delivers the last departure so far. It keeps them in order.
	lastDepartureAt time.Duration

	// The rest is for the checker, which only reads the scheduler.
	sched *sched.Scheduler
	// departures holds the workers whose leases have ended during the term.
	departures []*model.Worker
	// refused says that a change was refused, and departed that the loop has been told of a departure, since the last
	// write began.
	refused, departed bool
	// leaseTicks counts the calls of TickLeases, and heardAt has that count at the last Sync that named each lease.
	leaseTicks int64
	heardAt    map[int64]int64
}

func (t *term) clock() int64 { return t.world.clock() + int64(t.skew) }

func (t *term) time() time.Time { return time.Unix(0, t.clock()) }

func (t *term) deposed() bool { return t.fence != t.world.fence }

// behind reports whether the scheduler still counts on a lease that has ended.
func (t *term) behind() bool {
	return slices.ContainsFunc(t.departures, func(gone *model.Worker) bool { return t.sched.LeaseOf(gone.Id) == gone.Lease })
}

// advance follows every event that the loop is given.
func (t *term) advance() {
	output, err := t.loop.Advance(t.time(), leader.Space{Used: t.usedSpace, Quota: quota})
	for _, id := range output.Ended {
		require(t.check.jobs[id].endedAt > 0, "%s says that %s has ended before that is stored", t.name, id)
	}
	switch {
	case err != nil:
		t.end()
	case output.Write != nil:
		t.write(output.Write)
	case output.Reload != nil:
		t.reload(output.Reload.Id)
	}
}

func (t *term) everyTick() {
	if t.injects(t.collect * t.tick.Seconds()) {
		t.usedSpace = oneOf[int64](t.world, 0, quota/8*5)
		t.loop.CollectGarbage(t.time().Add(model.Retention - retention))
	}
	t.advance()
	if !t.dead && !t.busy && !t.deposed() && !t.behind() {
		t.check.leaderIdle(t)
	}
	t.after(t.tick, &t.process, t.everyTick)
}

// callStore runs do in the store after a delay, and then in the term after another.
func (t *term) callStore(do, then func()) {
	t.after(t.between(0, t.storeLatency), nil, func() {
		do()
		t.after(t.between(0, t.storeLatency), &t.process, then)
	})
}

func (t *term) write(changes []model.Change) {
	require(!t.busy, "%s begins a write while it waits for the store", t.name)
	require(!t.refused || t.departed, "%s writes again before it knows why a change was refused", t.name)
	t.check.planned(t, changes)
	t.busy = true
	t.refused = false
	t.departed = false
	if t.injects(t.writeTimeout) {
		t.timeOut(changes)
		return
	}
	var applied []bool
	var revision int64
	var err error
	t.callStore(func() { applied, revision, err = t.land(t, changes) }, func() {
		t.busy = false
		t.refused = slices.Contains(applied, false)
		t.loop.Stored(t.time(), applied, revision, err)
		if t.refused {
			t.note("refusal", t.name)
			require(t.behind(), "the store refused a change of %s, yet no lease has ended", t.name)
		} else if err == nil {
			t.check.maybeCompareWithStore(t, changes)
		}
		t.advance()
	})
}

// timeOut leaves a write in doubt: it is applied at once, later, or never.
func (t *term) timeOut(changes []model.Change) {
	t.note("write in doubt", t.name)
	t.after(t.lag(callTimeout), &t.process, func() {
		t.busy = false
		t.loop.Stored(t.time(), nil, 0, errTimedOut)
		t.advance()
	})
	if t.chance(0.75) {
		t.after(t.lag(2*callTimeout), nil, func() {
			if _, _, err := t.land(t, changes); err == nil {
				t.note("write in doubt applied", t.name)
			}
		})
	}
}

// reload fails for a deposed leader, since memstore cannot read an earlier revision.
func (t *term) reload(job string) {
	t.busy = true
	t.after(t.between(0, 2*t.storeLatency), &t.process, func() {
		t.busy = false
		if t.deposed() {
			t.loop.Reloaded(errTimedOut)
		} else {
			t.store.LoadTasks(job, t.loop.Observe)
			t.loop.Reloaded(nil)
			t.check.compareWithStore(t)
		}
		t.advance()
	})
}

func (t *term) tickLeases() {
	t.leaseTicks++
	for _, lease := range t.loop.TickLeases(t.time()) {
		silence := time.Duration(t.leaseTicks-t.heardAt[lease]) * leader.LeaseTickEvery
		require(silence > leaseTTL, "promise 5: %s ends lease %d after only %v of silence", t.name, lease, silence)
		t.reached["lease expired"]++
		t.revokeLease(lease, func() {})
	}
	t.after(leader.LeaseTickEvery, &t.process, t.tickLeases)
}

// revokeLease fails for a deposed leader, as store.Term.Revoke does. It calls then either way.
func (t *term) revokeLease(lease int64, then func()) {
	revoked := false
	t.callStore(func() {
		revoked = !t.deposed()
		if revoked {
			t.revoke(lease)
		}
	}, func() {
		if revoked {
			t.loop.Revoked(lease)
		}
		then()
	})
}

// end fails the Sync calls that wait. If no other term has begun, the same coordinator soon takes a new fence.
func (t *term) end() {
	t.say("%s steps down", t.name)
	for _, call := range t.syncs {
		call.send(nil)
	}
	t.die()
	if !t.deposed() {
		t.elect(20 * time.Millisecond)
	}
}

func (t *term) die() {
	t.dead = true
	t.terms = slices.DeleteFunc(t.terms, func(other *term) bool { return other == t })
}
