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
	// News of an attempt goes out this often while it is young.
	progressEvery = 250 * time.Millisecond
	young         = 3 * time.Second
)

// A worker is package worker's loop around a real roster.
type worker struct {
	*world
	process
	machine
	*disk
	name   string
	roster *workerstate.State

	running []*attempt
	winners map[edge]winners

	// sent is the newest call's sequence, and timer tells the next call from those that it has replaced.
	sent, timer                        int64
	sentAt                             time.Duration
	hurried, draining, stopped, giveUp bool

	// These are the checker's: the latest reply that the worker should have obeyed, and its id since.
	newest *model.SyncResponse
	life   string
}

func (w *world) boot(m machine) { w.bootOn(&disk{holder: fmt.Sprint("disk", len(w.workers)+1)}, m) }

func (w *world) bootOn(d *disk, m machine) {
	k := &worker{world: w, machine: m, disk: d, name: fmt.Sprint("w", len(w.workers)+1), winners: map[edge]winners{}}
	d.server = k
	at, lives := &model.Location{ShuffleDir: d.holder, Address: k.name}, 0
	k.roster = workerstate.New(&model.Worker{Name: k.name, Slots: m.slots, Formats: []int32{m.format}, Location: at}, func() string {
		lives++
		id := fmt.Sprint(k.name, ".", lives)
		w.check.lives[id] = k
		return id
	})
	w.workers, k.life = append(w.workers, k), k.roster.ID()
	w.say("%s boots: %+v", k.name, m)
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

func (k *worker) hurry() {
	k.hurried = true
	k.callAfter(burstGap)
}

func (k *worker) send() {
	for _, a := range k.running {
		k.roster.Progress(a.Attempt, a.progress())
	}
	request := k.roster.Request(slices.Clone(k.kept))
	k.check.reported(request)
	k.sent, k.sentAt, k.hurried = request.Sequence, k.now, false
	serve := func(t *term, reply func(*model.SyncResponse)) { t.sync(request, reply) }
	call(k.world, &k.process, serve, func(reply *model.SyncResponse, late bool) {
		if reply != nil {
			effects := k.roster.Reply(reply)
			k.check.heard(k, request, reply, effects)
			k.apply(effects)
		}
		switch {
		case reply != nil && request.Leaving && len(reply.Claims) == 0:
			k.exit("left")
		case late || request.Sequence != k.sent || k.hurried:
		case reply == nil:
			k.callAfter(backOff)
		default:
			k.callAfter(quietGap)
		}
	})
}

func (k *worker) apply(effects workerstate.Effects) {
	for _, name := range effects.Kill {
		k.check.runs[name].kill()
	}
	for _, c := range effects.Start {
		if !slices.Contains(k.kept, c.Job) {
			k.kept = append(k.kept, c.Job)
		}
		a := &attempt{Claim: c, worker: k, job: k.job(c.Job), startedAt: k.clock()}
		k.running = append(k.running, a)
		k.check.started(a)
		a.load(0)
		k.tellProgress(a)
	}
	for _, loser := range effects.Losers {
		k.check.dropped(loser)
	}
	k.deleteSpent(effects.Delete)
	for _, id := range effects.Forget {
		k.check.forgot(k, id)
		k.kept = slices.DeleteFunc(k.kept, func(kept string) bool { return kept == id })
	}
	k.leaveIfDrained()
}

func (k *worker) tellProgress(a *attempt) {
	k.after(progressEvery, &k.process, func() {
		if a.outcome == nil && k.clock()-a.startedAt < int64(young) {
			k.hurry()
			k.tellProgress(a)
		}
	})
}

func (k *worker) finish(a *attempt) {
	k.running = slices.DeleteFunc(k.running, func(other *attempt) bool { return other == a })
	effects := k.roster.Ended(a.outcome)
	for _, name := range effects.Discard {
		k.check.discarded(name)
	}
	k.apply(effects)
	k.hurry()
}

func (k *worker) drain() {
	k.draining = true
	k.after(drainTimeout, &k.process, func() {
		k.stopped = true
		k.leaveIfDrained()
	})
	k.roster.Drain()
	k.hurry()
	k.leaveIfDrained()
}

func (k *worker) leaveIfDrained() {
	if !k.draining || len(k.running) > 0 {
		return
	}
	if len(k.roster.NeededJobs()) > 0 && !k.stopped {
		k.reached["stayed for its files"]++
		return
	}
	k.roster.Leave()
	if !k.giveUp && k.roster.Empty() {
		k.giveUp = true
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
