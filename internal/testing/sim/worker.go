package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched/workerstate"
)

const (
	burstGap     = time.Millisecond
	quietGap     = 5 * time.Millisecond
	leaveTimeout = time.Second
	// An attempt's progress is reported every progressEvery, until it is as old as youngAttempt.
	progressEvery = 250 * time.Millisecond
	youngAttempt  = 3 * time.Second
)

// A worker models the loop of package worker, around the real workerstate.State.
type worker struct {
	*world
	process
	machine
	*disk
	name  string
	state *workerstate.State

	running []*attempt
	winners map[edge]winners

	// sent is the newest call's sequence. timer numbers the scheduled calls, of which only the latest is made.
	sent, timer                               int64
	sentAt                                    time.Duration
	syncDue, draining, stopped, exitScheduled bool

	// For the checker: the latest reply that the worker should have obeyed, and the worker's id after that reply.
	newest    *model.SyncResponse
	currentID string
}

func (w *world) boot(m machine) { w.bootOn(&disk{shuffleDir: fmt.Sprint("disk", len(w.workers)+1)}, m) }

func (w *world) bootOn(d *disk, m machine) {
	k := &worker{world: w, machine: m, disk: d, name: fmt.Sprint("w", len(w.workers)+1), winners: map[edge]winners{}}
	d.server = k
	at := &model.Location{ShuffleDir: d.shuffleDir, Address: k.name}
	joins := 0
	self := &model.Worker{Name: k.name, Slots: m.slots, Formats: []int32{m.format}, Location: at, Offers: m.offers}
	k.state = workerstate.New(self, func() string {
		joins++
		id := fmt.Sprint(k.name, ".", joins)
		w.check.workerByID[id] = k
		return id
	})
	w.workers = append(w.workers, k)
	k.currentID = k.state.ID()
	m.offers = nil // Or else its address would be printed.
	w.say("%s boots: %+v %s", k.name, m, k.offers.Text())
	k.send()
}

func (k *worker) callAfter(gap time.Duration) {
	k.timer++
	timer := k.timer
	k.after(max(k.sentAt+gap-k.now, 0), &k.process, func() {
		if timer == k.timer {
			k.send()
		}
	})
}

func (k *worker) syncSoon() {
	k.syncDue = true
	k.callAfter(burstGap)
}

func (k *worker) send() {
	for _, a := range k.running {
		k.state.Progress(a.Attempt, a.progress())
	}
	request := k.state.Request(slices.Clone(k.kept))
	k.check.reported(request)
	k.sent = request.Sequence
	k.sentAt = k.now
	k.syncDue = false
	serve := func(t *term, reply func(*model.SyncResponse)) { t.sync(request, reply) }
	call(k.world, &k.process, serve, func(reply *model.SyncResponse, late bool) {
		if reply != nil {
			effects := k.state.Reply(reply)
			k.check.replyReceived(k, request, reply, effects)
			k.apply(effects)
		}
		switch {
		case reply != nil && request.Leaving && len(reply.Claims) == 0:
			k.exit("left")
		case late || request.Sequence != k.sent || k.syncDue:
		case reply == nil:
			k.callAfter(backOff)
		default:
			k.callAfter(quietGap)
		}
	})
}

func (k *worker) apply(effects workerstate.Effects) {
	for _, name := range effects.Kill {
		k.check.attempts[name].kill()
	}
	for _, c := range effects.Start {
		if !slices.Contains(k.kept, c.Job) {
			k.kept = append(k.kept, c.Job)
		}
		a := &attempt{Claim: c, worker: k, job: k.job(c.Job), startedAt: k.clock()}
		k.running = append(k.running, a)
		k.check.started(a)
		a.load(0)
		k.reportProgress(a)
	}
	for _, loser := range effects.Losers {
		k.check.dropped(loser)
	}
	k.deleteUnneeded(effects.Delete)
	for _, id := range effects.Forget {
		k.check.forgot(k, id)
		k.kept = slices.DeleteFunc(k.kept, func(kept string) bool { return kept == id })
	}
	k.leaveIfDrained()
}

func (k *worker) reportProgress(a *attempt) {
	k.after(progressEvery, &k.process, func() {
		if a.outcome == nil && k.clock()-a.startedAt < int64(youngAttempt) {
			k.syncSoon()
			k.reportProgress(a)
		}
	})
}

func (k *worker) finish(a *attempt) {
	k.running = slices.DeleteFunc(k.running, func(other *attempt) bool { return other == a })
	effects := k.state.Ended(a.outcome)
	for _, name := range effects.Discard {
		k.check.discarded(name)
	}
	k.apply(effects)
	k.syncSoon()
}

func (k *worker) drain() {
	k.draining = true
	k.after(drainTimeout, &k.process, func() {
		k.stopped = true
		k.leaveIfDrained()
	})
	k.state.Drain()
	k.syncSoon()
	k.leaveIfDrained()
}

func (k *worker) leaveIfDrained() {
	if !k.draining || len(k.running) > 0 {
		return
	}
	if len(k.state.NeededJobs()) > 0 && !k.stopped {
		k.reached["stayed for its files"]++
		return
	}
	k.state.Leave()
	if !k.exitScheduled && k.state.Empty() {
		k.exitScheduled = true
		k.after(leaveTimeout, &k.process, func() { k.exit("left unheard") })
	}
}

func (k *worker) exit(how string) {
	k.note(how, k.name)
	k.dead = true
}

func (k *worker) wipe() {
	for _, a := range k.files {
		if !a.stage().WritesParts {
			a.damage = missing
		}
	}
}
