package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
	"github.com/sheaf-mr/sheaf/internal/sched/leader"
	"github.com/sheaf-mr/sheaf/internal/testing/memstore"
)

const (
	leaseTTL = 5 * time.Second
	// maxSkew is how wrong a leader's clock may be.
	maxSkew = 2 * time.Second
)

// elect stands in for Raft: there is no leader for a while, and then a new one.
func (w *world) elect(after time.Duration) {
	if !w.electing {
		w.electing = true
		w.after(after, nil, w.lead)
	}
}

// lead starts a term. Earlier terms go on for a while, until they find that they are deposed.
func (w *world) lead() {
	for _, old := range w.terms {
		w.after(w.between(0, 8*time.Second), &old.process, old.end)
	}
	w.fence = w.store.Lead()
	w.electing = false
	t := &term{world: w, name: fmt.Sprint("leader@", w.fence), fence: w.fence, sched: sched.New(w.fence), heardAt: map[int64]int64{}}
	if w.injects(0.3) {
		t.skew = w.between(-maxSkew, maxSkew)
	}
	w.store.Load(t.sched.Observe)
	for _, b := range w.check.jobs {
		b.mayAwaitConfirmation = true
	}
	t.loop = leader.New(leader.Config{Scheduler: t.sched, Leases: w.store.Leases(), LeaseTTL: leaseTTL}, t.time())
	w.terms = append(w.terms, t)
	w.note("new leader", t.name)
	t.after(leader.LeaseTickEvery, &t.process, t.tickLeases)
	t.everyTick()
}

// revoke ends a lease in the store. Each term's watch reports that later, and in order.
func (w *world) revoke(lease int64) {
	for _, id := range w.store.Revoke(lease) {
		w.note("lease ended", id)
		record := w.check.members[id].Worker
		w.check.departed(id)
		for _, t := range w.terms {
			t.departures = append(t.departures, record)
			t.lastDepartureAt = max(t.lastDepartureAt, w.now+w.lag(3*time.Second))
			w.after(t.lastDepartureAt-w.now, &t.process, func() {
				t.say("%s hears that %s is gone", t.name, id)
				t.departed = true
				t.loop.LeaseEnded(id)
				t.advance()
			})
		}
	}
}

func (w *world) leaseEnded(lease int64) bool { return !slices.Contains(w.store.Leases(), lease) }

// land is the moment at which a write reaches the store.
func (w *world) land(t *term, changes []model.Change) (applied []bool, revision int64, err error) {
	applied, revision, err = w.store.Apply(t.fence, changes)
	if errors.Is(err, memstore.ErrDeposed) {
		w.note("write fenced", t.name)
		return nil, 0, err
	}
	for i := 0; i < len(changes) && w.transcript != nil; i++ {
		verb := "stores"
		if err != nil || !applied[i] {
			verb = "is refused"
		}
		w.say("%s %s #%d: %s", t.name, verb, revision, memstore.Describe(changes[i], w.specNow))
	}
	if err != nil {
		require(slices.ContainsFunc(changes, w.joinsTooLate), "the store refuses a whole batch: %v", err)
		return nil, 0, err
	}
	w.check.stored(t.fence, changes, applied)
	if w.faultsLeft > 0 && len(w.faults) > 0 && w.injects(w.fault) {
		w.faultsLeft--
		w.after(w.lag(time.Second), nil, w.injectFault)
	}
	return applied, revision, nil
}

func (w *world) specNow(id string) *model.Spec {
	if b := w.check.jobs[id]; b != nil {
		return b.Spec
	}
	return w.job(id).spec
}

// joinsTooLate reports whether a change stores a worker on a lease that has ended. Only that may fail a whole batch,
// since no compare can test a lease that has no key yet.
func (w *world) joinsTooLate(change model.Change) bool {
	return slices.ContainsFunc(change.Put, func(r model.Record) bool { return r.Table == model.Workers && w.leaseEnded(r.Lease) })
}
