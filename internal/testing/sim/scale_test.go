package sim

import (
	"fmt"
	"maps"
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
	// kinds holds the offers from which a worker gets one. It is empty unless the fleet is mixed.
	kinds []*model.Resources

	events        int
	schedulerTime time.Duration
	verbs         map[string]int
}

// A fakeWorker has one slot, or two in a mixed fleet.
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
	if len(f.kinds) > 0 {
		d.self.Offers = f.kinds[f.random.IntN(len(f.kinds))]
		d.self.Slots = 2
	}
	f.workers[d.self.Id] = d
	f.sync(d)
	f.after(time.Duration(f.random.ExpFloat64()*float64(1000*time.Second)), func() {
		delete(f.workers, d.self.Id)
		f.verbs["depart"]++
		f.event(func() { f.sched.LeaseEnded(d.self.Id, f.clock()) })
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
func runScaleCluster(b *testing.B, workers int32, seed uint64, mixed bool) *scaleCluster {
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
	jobs := map[string]*model.Spec{"large": large, "stuck": stuck}
	if mixed {
		f.mix(jobs, workers)
	}
	f.after(leader.Hold, func() {
		for _, id := range slices.Sorted(maps.Keys(jobs)) {
			f.event(func() { f.store(f.sched.Submit(id, jobs[id], f.clock())) })
		}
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

// mix makes workers of ten kinds. The large job fits on eight, of which some have room for only one of its tasks. It
// competes for memory with an urgent job that needs GPUs, and with one whose tasks each need a whole machine.
func (f *scaleCluster) mix(jobs map[string]*model.Spec, workers int32) {
	for kind := range 10 {
		offers := &model.Resources{Memory: 4 * gib << (kind / 2), Cores: 8, Labels: []string{fmt.Sprint("zone", kind%2)}}
		if kind >= 8 {
			offers.Gpus = 1
		}
		f.kinds = append(f.kinds, offers)
	}
	add := func(id string, tasks, priority int32, needs *model.Resources) {
		jobs[id] = specOf(false, tasks)
		jobs[id].Policy = &model.Policy{MaxAttempts: 10, Backups: true, Priority: priority, StageNeeds: map[int32]*model.Resources{0: needs}}
	}
	jobs["large"].Policy.StageNeeds = map[int32]*model.Resources{0: {Memory: 6 * gib}}
	add("gpu", 10*workers, model.PriorityHigh, &model.Resources{Memory: 8 * gib, Gpus: 1})
	add("whole", 5*workers, model.PriorityNormal, &model.Resources{Memory: 32 * gib, Labels: []string{"zone0"}})
	add("stuck", 1, model.PriorityNormal, &model.Resources{Gpus: 2})
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// perEvent charges the scheduler its share of the process's CPU time, so that the collector counts and the machine's other
// work does not.
func perEvent(b *testing.B, workers int32, seed uint64, mixed bool) float64 {
	runtime.GC()
	began := time.Now()
	cpu := cpuTime(b)
	f := runScaleCluster(b, workers, seed, mixed)
	ns := f.schedulerTime.Seconds() / time.Since(began).Seconds() * float64(cpuTime(b)-cpu) / float64(f.events)
	b.Logf("%d workers, mixed=%t: %.0f ns for each of %d events; %v", workers, mixed, ns, f.events, f.verbs)
	return ns
}

// BenchmarkScale runs the small cluster before and after the large ones.
func BenchmarkScale(b *testing.B) {
	for b.Loop() {
		before := perEvent(b, 1000, 1, false)
		large := perEvent(b, 10_000, 2, false)
		mixed := perEvent(b, 10_000, 2, true)
		after := perEvent(b, 1000, 3, false)
		ratio := large / ((before + after) / 2)
		b.ReportMetric(ratio, "large/small")
		if ratio > 2 {
			b.Errorf("an event costs %.2f times as much in the large cluster", ratio)
		}
		b.ReportMetric(mixed/large, "mixed/uniform")
		if mixed > 2*large {
			b.Errorf("an event costs %.2f times as much with ten kinds of worker", mixed/large)
		}
	}
}
