package sim

import (
	"fmt"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// A scenario is the cluster, its jobs and what goes wrong.
type scenario struct {
	machines []machine
	jobs     []*job
	// The first two are the longest that a sound network or store takes, one way.
	netLatency, storeLatency, tick time.Duration

	// storm is how long faults go on.
	storm time.Duration
	rates
	// blows are the faults to choose from, and blowsLeft is how many more may fall.
	blows     []func(*world)
	blowsLeft int
}

// rates holds the chance of each fault.
type rates struct {
	// For each message.
	drop, double, delay float64
	// For each write. Blows follow writes, so they strike work in flight.
	doubt, blow float64
	// For each attempt. misread is a file that one reader cannot get, though others can.
	fail, dawdle, misread float64
	// For each second of a leader.
	collect float64
}

type machine struct {
	slots, format int32
	slowness      time.Duration
	unfit         bool
	// No other worker reaches one that is hidden, and one that is deaf reaches no other.
	hidden, deaf bool
}

type job struct {
	id   string
	spec *model.Spec
	// A task takes pace, give or take that share of it which is spread.
	pace   time.Duration
	spread float64
	// fickle is the chance that a task answers differently.
	fickle float64
	// bug, unless it is nil, is how the task at buggy always ends. CLASS_WORKER_LOST means that it kills its worker.
	bug   *model.Problem
	buggy model.TaskID

	// cancelAfter is 0 for a job that is left alone.
	submitAt, cancelAfter time.Duration
	retries               int
	// fixes holds those that were ever sent, by the name of their spec. spec is that of the first revision.
	fixes map[string]*fix
}

// swarm picks a scenario. Each leaves out about half of the faults, since some bugs show only while others are absent.
func (w *world) swarm() scenario {
	const ms = time.Millisecond
	rate := func(most float64) float64 { return oneOf(w, 0, 0, most/4, most) }
	s := scenario{
		netLatency: oneOf(w, ms/2, 5*ms, 30*ms), storeLatency: oneOf(w, ms/2, 5*ms, 60*ms),
		tick: oneOf(w, 200*ms, 500*ms), storm: w.between(2*time.Second, 30*time.Second), blowsLeft: w.random.IntN(12),
		rates: rates{
			drop: rate(0.15), double: rate(0.2), delay: rate(0.2), doubt: rate(0.12), blow: oneOf(w, 0.05, 0.15, 0.4),
			fail: rate(0.25), dawdle: rate(0.15), misread: rate(0.3), collect: rate(0.8),
		},
	}
	for _, blow := range blows {
		if w.chance(0.4) {
			s.blows = append(s.blows, blow)
		}
	}
	firewalls := w.chance(0.1)
	for i := range oneOf(w, 1, 2, 2, 3, 3, 5) {
		s.machines = append(s.machines, w.someMachine())
		s.machines[i].hidden = s.machines[i].hidden || firewalls
	}
	for i := range oneOf(w, 1, 1, 1, 2, 2, 3) {
		s.jobs = append(s.jobs, w.someJob(fmt.Sprint("j", i+1)))
	}
	return s
}

func (w *world) someMachine() machine {
	m := machine{slots: oneOf[int32](w, 1, 1, 2, 3), format: model.SpecFormat, slowness: 1, unfit: w.chance(0.08)}
	m.hidden, m.deaf = w.chance(0.1), w.chance(0.05)
	if w.chance(0.1) {
		m.slowness = 10
	}
	if w.chance(0.04) {
		m.format--
	}
	return m
}

func (w *world) someJob(id string) *job {
	const ms = time.Millisecond
	var tasks []int32
	for range oneOf(w, 1, 2, 2, 2, 3, 4) {
		tasks = append(tasks, 1+w.random.Int32N(4))
	}
	j := &job{
		id: id, pace: oneOf(w, 3*ms, 30*ms, 30*ms, 200*ms, 200*ms, 800*ms), spread: 0.8, fickle: oneOf(w, 0, 0.4, 1),
		submitAt: oneOf(w, 0, w.between(0, time.Second)), retries: w.random.IntN(3), fixes: map[string]*fix{},
	}
	switch {
	case j.pace < 5*ms && w.chance(0.5): // Enough to be claimed ahead.
		tasks[0] += 16
	case w.chance(0.1): // Long enough to starve another job.
		j.pace, tasks = 7*time.Second, []int32{4}
	}
	j.spec = specOf(w.chance(0.3), tasks...)
	j.spec.Shuffle = oneOf(w, model.Shuffle_SHUFFLE_UNSPECIFIED, model.Shuffle_SHUFFLE_WORKERS)
	j.spec.Policy = &model.Policy{MaxAttempts: oneOf[int32](w, 0, 1, 2, 4, 4), Backups: w.chance(0.6)}
	for i, st := range j.spec.Stages {
		if i >= 2 && st.Kind < model.Stage_KIND_COMMIT && w.chance(0.25) {
			st.Reads = append(st.Reads, w.random.Int32N(int32(i-1)))
		}
	}
	if j.spec.Policy.MaxAttempts > 0 && w.chance(0.2) {
		j.bug = model.Problemf(oneOf(w, model.Problem_CLASS_FAILED, model.Problem_CLASS_PERMANENT, model.Problem_CLASS_WORKER_LOST), "a bug")
		j.buggy.Stage = w.random.Int32N(int32(len(j.spec.Stages)))
	}
	if w.chance(0.2) {
		j.cancelAfter = w.between(1, 10*j.pace+time.Second/4)
	}
	return j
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
