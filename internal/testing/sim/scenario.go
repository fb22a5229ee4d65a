package sim

import (
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A scenario is the cluster, its jobs and what goes wrong.
type scenario struct {
	machines []machine
	jobs     []*jobScenario
	// mixed says that machines have offers, and jobs needs, priorities and limits.
	mixed bool
	// The first two are the longest that a healthy network or store takes, one way.
	netLatency, storeLatency, tick time.Duration

	// faultsFor is how long faults go on.
	faultsFor time.Duration
	rates
	// faults are those to choose from, and faultsLeft is how many more may be injected.
	faults     []func(*world)
	faultsLeft int
}

// rates holds the chance of each fault.
type rates struct {
	// For each message.
	drop, double, delay float64
	// For each write. The scenario's faults follow writes, so that they hit work in flight.
	writeTimeout, fault float64
	// For each attempt. misread is a file that one reader cannot get, though others can.
	fail, slowAttempt, misread float64
	// For each second of a term: the chance that it collects garbage.
	collect float64
}

type machine struct {
	slots, format int32
	slowness      time.Duration
	unfit         bool
	offers        *model.Resources
	// A firewall blocks the connections from other workers, or those to them.
	refusesPeers, reachesNoPeers bool
}

type jobScenario struct {
	id   string
	spec *model.Spec
	// A task takes taskTime, plus or minus at most spread times that.
	taskTime time.Duration
	spread   float64
	// nondeterminism is the chance that a task answers differently.
	nondeterminism float64
	// bug, unless it is nil, is how the task at buggy always ends. CLASS_WORKER_LOST means that it kills its worker.
	bug   *model.Problem
	buggy model.TaskID
	// The tasks of stagesWithFiles publish files. clashes says that some share a name, and refused that a check has seen it.
	stagesWithFiles  map[int32]bool
	clashes, refused bool
	// lingers makes it likely that a rerun ends during the check: a last task is slow enough to get a backup, which
	// misreads its input, and reruns and checks are slow too.
	lingers bool

	// cancelAfter is 0 for a job that is left alone.
	submitAt, cancelAfter time.Duration
	retries               int
	// revisions holds each change that a user has sent, by the name of its spec. spec is that of the first revision.
	revisions map[string]*nextRevision
	// known holds the attempts whose results others may reuse, and nil for a fingerprint that has none.
	known map[fingerprint]*attempt
}

// randomScenario leaves out about half of the kinds of fault, since some bugs show only while others are absent.
// This is known as swarm testing.
func (w *world) randomScenario() scenario {
	const ms = time.Millisecond
	rate := func(most float64) float64 { return oneOf(w, 0, 0, most/4, most) }
	s := scenario{
		netLatency: oneOf(w, ms/2, 5*ms, 30*ms), storeLatency: oneOf(w, ms/2, 5*ms, 60*ms),
		tick: oneOf(w, 200*ms, 500*ms), faultsFor: w.between(2*time.Second, 30*time.Second), faultsLeft: w.random.IntN(12),
		rates: rates{
			drop: rate(0.15), double: rate(0.2), delay: rate(0.2), writeTimeout: rate(0.12), fault: oneOf(w, 0.05, 0.15, 0.4),
			fail: rate(0.25), slowAttempt: rate(0.15), misread: rate(0.3), collect: rate(0.8),
		},
	}
	for _, fault := range faults {
		if w.chance(0.4) {
			s.faults = append(s.faults, fault)
		}
	}
	firewalls := w.chance(0.1)
	for i := range oneOf(w, 1, 2, 2, 3, 3, 5) {
		s.machines = append(s.machines, w.someMachine())
		s.machines[i].refusesPeers = s.machines[i].refusesPeers || firewalls
	}
	for i := range oneOf(w, 1, 1, 1, 2, 2, 3) {
		s.jobs = append(s.jobs, w.someJob(fmt.Sprint("j", i+1)))
	}
	if w.chance(0.3) {
		w.mixFleet(&s)
	}
	return s
}

func (w *world) someMachine() machine {
	m := machine{slots: oneOf[int32](w, 1, 1, 2, 3), format: model.SpecFormat, slowness: 1, unfit: w.chance(0.08)}
	m.refusesPeers = w.chance(0.1)
	m.reachesNoPeers = w.chance(0.05)
	if w.chance(0.1) {
		m.slowness = 10
	}
	if w.chance(0.04) {
		m.format--
	}
	return m
}

func (w *world) someJob(id string) *jobScenario {
	const ms = time.Millisecond
	var tasks []int32
	for range oneOf(w, 1, 2, 2, 2, 3, 4) {
		tasks = append(tasks, 1+w.random.Int32N(4))
	}
	j := &jobScenario{
		id: id, taskTime: oneOf(w, 3*ms, 30*ms, 30*ms, 200*ms, 200*ms, 800*ms), spread: 0.8, nondeterminism: oneOf(w, 0, 0.4, 1),
		submitAt: oneOf(w, 0, w.between(0, time.Second)), retries: w.random.IntN(3), revisions: map[string]*nextRevision{},
	}
	switch {
	case j.taskTime < 5*ms && w.chance(0.5): // Enough to be claimed ahead.
		tasks[0] += 16
	case w.chance(0.1): // Long enough to starve another job.
		j.taskTime = 7 * time.Second
		tasks = []int32{4}
	}
	j.spec = specOf(w.chance(0.3), tasks...)
	j.spec.Shuffle = oneOf(w, model.Shuffle_SHUFFLE_UNSPECIFIED, model.Shuffle_SHUFFLE_WORKERS)
	j.spec.Policy = &model.Policy{MaxAttempts: oneOf[int32](w, 0, 1, 2, 4, 4), Backups: w.chance(0.6)}
	w.varyGraph(j.spec)
	w.varyFiles(j)
	w.varyReuse(j)
	if j.spec.Policy.MaxAttempts > 0 && w.chance(0.2) {
		j.bug = model.Problemf(oneOf(w, model.Problem_CLASS_FAILED, model.Problem_CLASS_PERMANENT, model.Problem_CLASS_WORKER_LOST), "a bug")
		j.buggy.Stage = w.random.Int32N(int32(len(j.spec.Stages)))
	}
	if w.chance(0.2) {
		j.cancelAfter = w.between(1, 10*j.taskTime+time.Second/4)
	}
	return j
}

// varyGraph gives a chain of stages the shapes that jobs on rows have.
func (w *world) varyGraph(spec *model.Spec) {
	commit := len(spec.Stages) - 2
	for i := 2; i < commit; i++ {
		st, before := spec.Stages[i], spec.Stages[i-1]
		switch {
		case w.chance(0.25): // As for a join, or learnt columns.
			st.Reads = append(st.Reads, w.random.Int32N(int32(i-1)))
		case before.Kind == model.Stage_KIND_MAP && before.Step > 0 && w.chance(0.25):
			// A later step reads the job's input, while an earlier one's result waits.
			st.Reads = append(st.Reads, before.Reads...)
			before.Reads = nil
			spec.Steps[before.Step].Sources = []*model.Source{{Splits: before.Tasks}}
		}
	}
}

// specOf makes a job of map and reduce stages in turn, with so many tasks each. Each map begins a step.
func specOf(sampled bool, tasks ...int32) *model.Spec {
	spec := &model.Spec{Format: model.SpecFormat, Steps: []*model.Step{{}, {}}}
	add := func(name string, kind model.Stage_Kind, tasks int32) *model.Stage {
		stage := &model.Stage{Name: name, Kind: kind, Tasks: tasks}
		if len(spec.Stages) > 0 && kind != model.Stage_KIND_CLEANUP {
			stage.Reads = []int32{int32(len(spec.Stages) - 1)}
		}
		spec.Stages = append(spec.Stages, stage)
		return stage
	}
	if sampled {
		add("sample", model.Stage_KIND_SAMPLE, 1)
	}
	for i, n := range tasks {
		add([]string{"map", "reduce", "map2", "reduce2"}[i], model.Stage_KIND_MAP+model.Stage_Kind(i%2), n).Step = int32(i / 2)
	}
	spec.Stages[len(spec.Stages)-1].WritesParts = true
	add("commit", model.Stage_KIND_COMMIT, 1)
	add("cleanup", model.Stage_KIND_CLEANUP, 1)
	return spec
}
