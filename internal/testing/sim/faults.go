package sim

import (
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// faults are those that hit a process or a disk. Those of single messages, writes and attempts are in rates.
var faults = []func(*world){
	toLeader("leader crashed", func(t *term) {
		t.die()
		t.elect(t.lag(2 * time.Second))
	}),
	toLeader("leader frozen", func(t *term) {
		frozen := t.between(0, 4*time.Second)
		t.frozenUntil = t.now + frozen
		if frozen > time.Second {
			t.elect(t.lag(time.Second))
		}
	}),
	toLeader("leader cut off", func(t *term) { t.elect(t.lag(time.Second)) }),
	toLeader("outage of all coordinators", func(t *term) {
		for len(t.terms) > 0 {
			t.terms[0].die()
		}
		t.elect(t.between(leaseTTL/2, 2*leaseTTL))
	}),
	toWorker("worker crashed", (*worker).crash),
	toWorker("worker frozen", func(k *worker) { k.frozenUntil = k.now + k.between(0, 2*leaseTTL) }),
	toWorker("lease cut short", func(k *worker) {
		if record := k.check.members[k.state.ID()]; record != nil {
			k.revoke(record.Lease)
		}
	}),
	toWorker("worker drained", (*worker).drain),
	toWorker("worker stopped", func(k *worker) {
		for _, a := range k.running {
			a.kill()
		}
		k.stopped = true
		k.drain()
	}),
	toWorker("disk full", func(k *worker) {
		k.unfit = true
		k.after(k.between(0, 15*time.Second), nil, func() { k.unfit = false })
	}),
	toWorker("scratch wiped", (*worker).wipe),
	toWorker("file damaged", func(k *worker) {
		if len(k.files) > 0 {
			if a := oneOf(k.world, k.files...); !a.stage().WritesParts || k.chance(0.3) {
				a.damage = oneOf(k.world, missing, corrupt)
			}
		}
	}),
	(*world).bootSomeMachine,
}

func toLeader(name string, fault func(*term)) func(*world) {
	return func(w *world) {
		if len(w.terms) > 0 {
			t := w.terms[len(w.terms)-1]
			w.note(name, t.name)
			fault(t)
		}
	}
}

func toWorker(name string, fault func(*worker)) func(*world) {
	return func(w *world) {
		if k := oneOf(w, w.workers...); !k.dead && k.frozenUntil <= w.now {
			w.note(name, k.name)
			fault(k)
		}
	}
}

func (w *world) injectFault() {
	if !w.faultsOver {
		oneOf(w, w.faults...)(w)
	}
}

// stopFaults ends the faults, and makes sure that one worker is healthy and meets all needs. Others may stay slow, unfit,
// cut off or too old.
func (w *world) stopFaults() {
	w.faultsOver = true
	w.say("the faults stop")
	healthy := func(k *worker) bool {
		return k.usable() && !k.unfit && !k.refusesPeers && !k.reachesNoPeers && w.servesAll(k.machine)
	}
	if !slices.ContainsFunc(w.workers, healthy) {
		w.boot(machine{slots: 1, format: model.SpecFormat, slowness: 1, offers: largestOffers})
	}
	// Time enough for the longest back-offs, and for one slow slot to run everything several times.
	limit := 5 * time.Minute
	for _, j := range w.jobs {
		var allTasks time.Duration
		for _, st := range j.spec.Stages {
			allTasks += 100 * j.taskTime * time.Duration(st.Tasks)
		}
		limit += allTasks
		if j.bug.GetClass() == model.Problem_CLASS_WORKER_LOST { // Each death may lose all files.
			limit += time.Duration(1+j.retries) * maxDeaths * (3*leaseTTL + allTasks)
		}
	}
	w.after(limit, nil, func() { require(false, "promise 7: %v after the last fault, %s", limit, w.check.unfinished()) })
}

func (k *worker) usable() bool { return !k.dead && !k.draining && k.format == model.SpecFormat }
