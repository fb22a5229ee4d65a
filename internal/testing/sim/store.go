package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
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

// lead starts a term. The one before goes on until it hears of that.
func (w *world) lead() {
	for _, old := range w.terms {
		w.after(w.between(0, 8*time.Second), &old.process, old.end)
	}
	w.fence, w.electing, w.ledSince = w.store.Lead(), false, w.now
	t := &term{
		world: w, name: fmt.Sprint("leader@", w.fence), fence: w.fence, sched: sched.New(w.fence),
		syncs: map[string]*heldSync{}, due: true,
	}
	if w.strikes(0.3) {
		t.skew = w.between(-maxSkew, maxSkew)
	}
	w.store.Load(t.sched.Observe)
	w.terms = append(w.terms, t)
	w.note("new leader", t.name)
	t.everyTick()
}

func (w *world) grant() int64 {
	lease := w.store.Grant()
	w.leases[lease] = w.now + leaseTTL
	w.watchLease(lease)
	return lease
}

func (w *world) renew(lease int64) {
	if w.leases[lease] != 0 {
		w.leases[lease] = w.now + leaseTTL
	}
}

// watchLease stands in for the leader's roll, by the clock: no lease ends without a leader, and a new one gives each its whole time again.
func (w *world) watchLease(lease int64) {
	left := max(w.leases[lease], w.ledSince+leaseTTL) - w.now
	switch {
	case w.leases[lease] == 0:
	case left > 0 || w.electing:
		w.after(max(left, time.Second/2), nil, func() { w.watchLease(lease) })
	default:
		w.revoke(lease)
	}
}

// revoke ends a lease. Each term hears of it later, and in order.
func (w *world) revoke(lease int64) {
	delete(w.leases, lease)
	for _, id := range w.store.Revoke(lease) {
		w.note("lease ended", id)
		w.check.departed(id)
		for _, t := range w.terms {
			t.unseen++
			t.newsAt = max(t.newsAt, w.now+w.lag(3*time.Second))
			w.after(t.newsAt-w.now, &t.process, func() {
				t.departures = append(t.departures, id)
				t.run()
			})
		}
	}
}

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
	if w.blowsLeft > 0 && len(w.blows) > 0 && w.strikes(w.blow) {
		w.blowsLeft--
		w.after(w.lag(time.Second), nil, w.strike)
	}
	return applied, revision, nil
}

func (w *world) specNow(id string) *model.Spec {
	if b := w.check.books[id]; b != nil {
		return b.Spec
	}
	return w.job(id).spec
}

// joinsTooLate is the one excuse for a batch that fails whole: nothing can guard a lease that has no key yet.
func (w *world) joinsTooLate(change model.Change) bool {
	return slices.ContainsFunc(change.Put, func(r model.Record) bool { return r.Table == model.Workers && w.leases[r.Lease] == 0 })
}
