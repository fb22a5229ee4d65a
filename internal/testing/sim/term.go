package sim

import (
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
)

const (
	hold          = time.Second
	departureWait = 2 * time.Second
	// week stands in for model.Retention.
	week = 3 * time.Second
)

// A term is package coord's, with events where that one blocks.
type term struct {
	*world
	process
	name  string
	fence int64
	skew  time.Duration
	sched *sched.Scheduler

	calls      []func()
	departures []string
	syncs      map[string]*heldSync
	// due says that something has happened since the last plan, and writing that the loop waits for the store.
	due, writing bool
	// refused, if set, goes on with a write once a departure has explained its refusal.
	refused func()

	// unseen counts the leases whose end the scheduler has yet to hear of, and newsAt is when the last news arrives.
	unseen int
	newsAt time.Duration
}

type heldSync struct {
	request *model.SyncRequest
	reply   func(*model.SyncResponse)
}

func (t *term) clock() int64 { return t.world.clock() + int64(t.skew) }

func (t *term) deposed() bool { return t.fence != t.world.fence }

func (t *term) run() {
	for !t.dead {
		switch {
		case len(t.departures) > 0 && (!t.writing || t.refused != nil):
			t.say("%s hears that %s is gone", t.name, t.departures[0])
			t.sched.LeaseEnded(t.departures[0])
			t.departures, t.unseen, t.due = t.departures[1:], t.unseen-1, true
			if goOn := t.refused; goOn != nil {
				t.refused, t.writing = nil, false
				goOn()
			}
		case t.writing:
			return
		case len(t.calls) > 0:
			call := t.calls[0]
			t.calls, t.due = t.calls[1:], true
			call()
		case t.due:
			changes := t.sched.Plan(t.clock())
			t.due = len(changes) > 0
			t.apply(changes, t.tell)
		default:
			return
		}
	}
}

func (t *term) do(call func()) {
	t.calls = append(t.calls, call)
	t.run()
}

func (t *term) everyTick() {
	t.due = true
	if t.strikes(t.collect * t.tick.Seconds()) {
		t.calls = append(t.calls, func() { t.applyEach(t.sched.CollectGarbage(t.clock()+int64(model.Retention-week), t.chance(0.5))) })
	}
	t.run()
	if !t.writing && !t.deposed() && t.unseen == 0 {
		t.check.atRest(t)
	}
	t.after(t.tick, &t.process, t.everyTick)
}

func (t *term) applyEach(batches [][]model.Change) {
	if len(batches) > 0 {
		t.apply(batches[0], func() { t.applyEach(batches[1:]) })
	}
}

// apply stores a batch and goes on, unless that ends the term.
func (t *term) apply(changes []model.Change, goOn func()) {
	if len(changes) == 0 {
		goOn()
		return
	}
	t.writing = true
	if t.strikes(t.doubt) {
		t.timeOut(changes)
		return
	}
	t.after(t.between(0, t.storeLatency), nil, func() {
		applied, revision, err := t.land(t, changes)
		t.after(t.between(0, t.storeLatency), &t.process, func() {
			if err != nil {
				t.end()
				return
			}
			t.sched.Stored(changes, applied, revision)
			if slices.Contains(applied, false) {
				t.awaitDeparture(goOn)
			} else {
				t.writing = false
				goOn()
				t.check.mirror(t, changes)
			}
			t.run()
		})
	})
}

// timeOut leaves a write in doubt: it lands at once, later, or never.
func (t *term) timeOut(changes []model.Change) {
	t.note("write in doubt", t.name)
	t.after(t.lag(callTimeout), &t.process, t.end)
	if t.chance(0.75) {
		t.after(t.lag(2*callTimeout), nil, func() {
			if _, _, err := t.land(t, changes); err == nil {
				t.note("doubt landed", t.name)
			}
		})
	}
}

func (t *term) awaitDeparture(goOn func()) {
	t.note("refusal", t.name)
	require(t.unseen > 0, "the store refused a change of %s, yet no lease has ended", t.name)
	waiting := true
	t.refused = func() {
		waiting = false
		goOn()
	}
	t.after(departureWait, &t.process, func() {
		if waiting {
			t.end()
		}
	})
}

func (t *term) tell() {
	replies, ended := t.sched.TakeUpdates()
	for _, reply := range replies {
		t.reply(reply.Worker, reply.SyncResponse)
	}
	for _, id := range ended {
		require(t.check.books[id].endedAt > 0, "%s says that %s has ended before that is stored", t.name, id)
	}
}

// end fails the calls that are held. A term that nobody has replaced takes a new fence.
func (t *term) end() {
	t.say("%s steps down", t.name)
	for _, k := range t.workers {
		t.reply(k.roster.ID(), nil)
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
