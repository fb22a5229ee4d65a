package sim

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/sched"
	"github.com/sheaf-mr/sheaf/internal/sched/leader"
)

const scaleTick = time.Millisecond

// A scaleCluster is workers with no network, store or checker between them and the scheduler, whose calls alone are
// timed. It plans after every event, so no batch can hide a cost that grows with the cluster.
type scaleCluster struct {
	random *rand.Rand
	sched  *sched.Scheduler
	// schedule holds what happens in each tick.
	schedule map[time.Duration][]func()
	now      time.Duration
	revision int64
	workers  map[string]*fakeWorker
	lastID   int64
	ended    bool

	events        int
	schedulerTime time.Duration
	verbs         map[string]int
}

// A fakeWorker has one slot.
type fakeWorker struct {
	self        *model.Worker
	sequence    int64
	held        []*model.HeldAttempt
	slow, unfit bool
}

func (f *scaleCluster) clock() int64 { return int64(time.Hour + f.now) }

func (f *scaleCluster) after(d time.Duration, do func()) {
	at := f.now + d.Truncate(scaleTick) + scaleTick
	f.schedule[at] = append(f.schedule[at], do)
}

// event times a call of the scheduler, and all that follows from it.
func (f *scaleCluster) event(call func()) {
	var stored [][]model.Change
	began := time.Now()
	call()
	for changes := f.sched.NextBatch(f.clock()); len(changes) > 0; changes = f.sched.NextBatch(f.clock()) {
		f.store(changes)
		stored = append(stored, changes)
	}
	replies, ended := f.sched.TakeUpdates()
	f.schedulerTime += time.Since(began)

	f.events++
	f.ended = f.ended || slices.Contains(ended, "large")
	for _, change := range slices.Concat(stored...) {
		f.verbs[change.Verb]++
	}
	for _, reply := range replies {
		f.hear(f.workers[reply.Worker], reply.SyncResponse)
	}
}

func (f *scaleCluster) store(changes []model.Change) {
	f.revision++
	f.sched.Stored(changes, slices.Repeat([]bool{true}, len(changes)), f.revision)
}

// join adds a worker. One in a hundred is slow, and one unfit. Each is replaced after 1,000 s or so.
func (f *scaleCluster) join() {
	f.lastID++
	d := &fakeWorker{
		self: &model.Worker{Id: fmt.Sprint("w", f.lastID), Slots: 1, Formats: []int32{model.SpecFormat}},
		slow: f.lastID%100 == 1, unfit: f.lastID%100 == 2,
	}
	f.workers[d.self.Id] = d
	f.sync(d)
	f.after(time.Duration(f.random.ExpFloat64()*float64(1000*time.Second)), func() {
		delete(f.workers, d.self.Id)
		f.verbs["depart"]++
		f.event(func() { f.sched.LeaseEnded(d.self.Id) })
		f.join()
	})
}

func (f *scaleCluster) sync(d *fakeWorker, finished ...*model.Outcome) {
	if f.workers[d.self.Id] == nil {
		return
	}
	d.sequence++
	request := &model.SyncRequest{Worker: d.self, Sequence: d.sequence, Held: d.held, Finished: finished}
	lease := f.lastID
	f.event(func() { f.sched.Sync(request, lease) })
	f.after(leader.Hold, func() {
		if d.sequence == request.Sequence {
			var reply *model.SyncResponse
			f.event(func() { reply = f.sched.ReplyNow(d.self.Id) })
			f.hear(d, reply)
		}
	})
}

func (f *scaleCluster) hear(d *fakeWorker, reply *model.SyncResponse) {
	if d == nil || reply == nil {
		return
	}
	before := d.held
	d.self.Lease = reply.Lease
	d.held = nil
	for _, c := range reply.Claims {
		d.held = append(d.held, &model.HeldAttempt{Attempt: c.Attempt})
		if !slices.ContainsFunc(before, func(h *model.HeldAttempt) bool { return h.Attempt == c.Attempt }) {
			f.start(d, c)
		}
	}
	f.after(0, func() { f.sync(d) })
}

// start fails one attempt in a hundred.
func (f *scaleCluster) start(d *fakeWorker, c *model.Claim) {
	takes := time.Second/2 + time.Duration(f.random.Int64N(int64(time.Second)))
	if d.slow {
		takes *= 10
	}
	o := &model.Outcome{Claim: c, StartedAt: f.clock(), EndedAt: f.clock() + int64(takes)}
	switch {
	case d.unfit:
		o.Problem = model.Problemf(model.Problem_CLASS_UNFIT, "the disk is full")
	case f.random.IntN(100) == 0:
		o.Problem = model.Problemf(model.Problem_CLASS_FAILED, "bad luck")
	default:
		o.Result = &model.Result{Counters: map[string]int64{counter: 1}, Stats: &model.Stats{BytesIn: taskBytes}}
	}
	f.after(takes, func() {
		d.held = slices.DeleteFunc(slices.Clone(d.held), func(h *model.HeldAttempt) bool { return h.Attempt == c.Attempt })
		f.sync(d, o)
	})
}

// runScaleCluster runs a job of a hundred tasks a worker, beside one that no worker can run, and so is always on offer.
func runScaleCluster(b *testing.B, workers int32, seed uint64) *scaleCluster {
	f := &scaleCluster{
		random: rand.New(rand.NewPCG(seed, 0)), sched: sched.New(1), schedule: map[time.Duration][]func(){},
		workers: map[string]*fakeWorker{}, verbs: map[string]int{},
	}
	for range workers {
		f.after(time.Duration(f.random.Int64N(int64(leader.Hold))), f.join)
	}
	large := specOf(false, 95*workers, 5*workers)
	stuck := specOf(false, 1)
	large.Policy = &model.Policy{MaxAttempts: 10, Backups: true}
	stuck.Platform = "plan9/arm"
	f.after(leader.Hold, func() {
		f.event(func() { f.store(f.sched.Submit("large", large, f.clock())) })
		f.event(func() { f.store(f.sched.Submit("stuck", stuck, f.clock())) })
	})
	for ; !f.ended && f.now < time.Hour; f.now += scaleTick {
		for _, do := range f.schedule[f.now] {
			do()
		}
		delete(f.schedule, f.now)
	}
	status, _ := f.sched.Status("large")
	if status.State != model.State_STATE_SUCCEEDED || f.verbs["fail"] == 0 || f.verbs["depart"] == 0 || f.verbs["back up"] == 0 {
		b.Fatal(status, f.verbs)
	}
	return f
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkScale runs the small cluster before and after the large one. It charges the scheduler its share of the
// process's CPU time, so that the collector counts and the machine's other work does not.
func BenchmarkScale(b *testing.B) {
	perEvent := func(workers int32, seed uint64) float64 {
		runtime.GC()
		began := time.Now()
		cpu := cpuTime(b)
		f := runScaleCluster(b, workers, seed)
		ns := f.schedulerTime.Seconds() / time.Since(began).Seconds() * float64(cpuTime(b)-cpu) / float64(f.events)
		b.Logf("%d workers, %d tasks: %.0f ns for each of %d events; %v", workers, 100*workers, ns, f.events, f.verbs)
		return ns
	}
	for b.Loop() {
		before := perEvent(1000, 1)
		large := perEvent(10_000, 2)
		after := perEvent(1000, 3)
		ratio := large / ((before + after) / 2)
		b.ReportMetric(ratio, "large/small")
		if ratio > 2 {
			b.Errorf("an event costs %.2f times as much in the large cluster", ratio)
		}
	}
}
