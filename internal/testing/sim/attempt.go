package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// taskBytes is what every task reads.
const taskBytes = 1000

// damage is what is wrong with an attempt's file, or 0.
type damage int

const (
	// missing shows as soon as a reader starts, and corrupt only once it has read the file.
	missing damage = iota + 1
	corrupt
)

// An attempt is what really happened to a claim, and the file that it wrote.
type attempt struct {
	*model.Claim
	worker *worker
	job    *jobScenario

	startedAt int64
	duration  time.Duration
	killed    bool
	// sources are the attempts whose files it reads.
	sources []*attempt
	// allWinners holds those of every earlier stage, if it is at the commit and needs them.
	allWinners [][]*model.Outcome
	// files names what it has staged besides its part or its shuffle file.
	files   []string
	outcome *model.Outcome
	damage  damage
	// deleter is the last worker that was told to delete the file as unneeded, and deleted says that one has.
	deleter string
	deleted bool
	// reuses is the attempt whose result it reports, if it ran nothing. published marks one of an earlier job.
	reuses    *attempt
	published bool
}

// An edge is a stage and one that it reads. A worker caches the winners of the stage that is read.
type edge struct {
	job          *jobScenario
	reader, read int32
}

type winners struct {
	revision int32
	inputs   int64
	byTask   []*model.Outcome
}

func (a *attempt) spec() *model.Spec { return a.worker.check.jobs[a.Job].specs[a.Revision] }

func (a *attempt) stage() *model.Stage { return a.spec().Stages[a.Stage] }

func (a *attempt) String() string {
	return a.Job + " " + a.spec().TaskName(a.Stage, a.Task) + " " + a.Attempt
}

// load finds the winners of the stages that the attempt needs, from the nth on, and then computes.
func (a *attempt) load(nth int) {
	k := a.worker
	needed := slices.Clone(a.stage().Reads)
	for stage := int32(0); stage < a.Stage && a.loadsAllWinners(); stage++ {
		needed = append(needed, stage)
	}
	if nth == len(needed) {
		a.compute()
		return
	}
	e := edge{a.job, a.Stage, needed[nth]}
	if cached := k.winners[e]; cached.byTask != nil && cached.revision == a.Revision && cached.inputs == a.InputsVersion {
		for _, winner := range cached.byTask {
			k.check.checkOrigin(a, winner)
		}
		if nth < len(a.stage().Reads) {
			for _, winner := range cached.byTask {
				a.sources = append(a.sources, k.check.opened(a, winner.Claim))
			}
		} else {
			a.allWinners = append(a.allWinners, cached.byTask)
		}
		a.load(nth + 1)
		return
	}
	callUntilAnswered(k.world, &k.process, func() bool { return !a.killed },
		func(t *term, reply func(*model.ReadJobResponse)) { t.readWinners(a.Claim, e.read, reply) },
		func(reply *model.ReadJobResponse) {
			if len(reply.Winners) == 0 {
				a.failAfter(backOff, model.Problemf(model.Problem_CLASS_ABANDONED, "the job has moved on"))
				return
			}
			k.winners[e] = winners{a.Revision, a.InputsVersion, reply.Winners}
			a.load(nth)
		})
}

func (a *attempt) compute() {
	k := a.worker
	j := a.job
	if a.reuse() {
		return
	}
	spread := time.Duration(float64(j.taskTime) * j.spread)
	a.duration = k.between(j.taskTime-spread, j.taskTime+spread) * k.slowness
	if !a.stage().Kind.RunsCode() {
		a.duration /= 20
	}
	if j.lingers && (a.Check || a.isRerun()) {
		a.duration += k.between(0, 6*time.Second)
	}
	if k.injects(k.slowAttempt) {
		a.duration += k.between(time.Second, 6*time.Second)
	}
	buggy := a.isBuggy()
	if j.lingers && a.stage().WritesParts && a.Task == 0 && a.Copy == 0 && !a.isRerun() {
		a.duration += 8 * time.Second
	}
	switch lost := cmp.Or(a.fetch(), a.lostInput(missing)); {
	case k.unfit:
		a.failAfter(k.lag(a.duration), model.Problemf(model.Problem_CLASS_UNFIT, "the disk is full"))
	case lost != nil:
		a.failAfter(k.lag(a.duration), lost)
	case buggy && j.bug.Class == model.Problem_CLASS_WORKER_LOST:
		k.after(k.lag(a.duration), &k.process, a.killWorker)
	case buggy:
		a.failAfter(k.lag(a.duration), j.bug)
	case k.injects(k.fail):
		a.failAfter(k.between(0, a.duration), model.Problemf(model.Problem_CLASS_FAILED, "bad luck"))
	default:
		k.after(a.duration, &k.process, func() { a.end(cmp.Or(a.lostInput(corrupt), a.checkWinners())) })
	}
}

func (a *attempt) isBuggy() bool {
	return a.job.bug != nil && a.job.buggy == a.TaskID() && a.stage().Bundle == ""
}

// lostInput returns the fetch failure for the sources that have this damage, or nil if none has.
func (a *attempt) lostInput(d damage) (problem *model.Problem) {
	k := a.worker
	// Backup attempts fail to read more often, since only that lets a stage end while its input is being made again.
	risk := k.misread * float64(1+8*a.Copy) / float64(len(a.sources))
	if a.job.lingers && a.Copy > 0 {
		risk = 1
	}
	for _, source := range a.sources {
		misread := d == corrupt && !source.stage().WritesParts && k.injects(risk)
		switch {
		case source.maker().damage != d && !misread:
		case problem == nil:
			problem = model.Problemf(model.Problem_CLASS_INPUT_LOST, "a file is lost")
			problem.LostSource = source.Claim
		default:
			problem.OtherLostSources = append(problem.OtherLostSources, source.Claim)
		}
	}
	return problem
}

func (a *attempt) progress() *model.Progress {
	if a.duration == 0 {
		return nil
	}
	read := taskBytes * (a.worker.clock() - a.startedAt) / int64(a.duration)
	return &model.Progress{BytesIn: min(read, taskBytes), BytesTotal: taskBytes}
}

// kill takes a while, in which the attempt may still succeed.
func (a *attempt) kill() {
	a.killed = true
	a.failAfter(a.worker.lag(time.Second/4), model.Problemf(model.Problem_CLASS_ABANDONED, "killed"))
}

func (a *attempt) failAfter(d time.Duration, problem *model.Problem) {
	a.worker.after(d, &a.worker.process, func() { a.end(problem) })
}

func (a *attempt) end(problem *model.Problem) {
	k := a.worker
	if a.outcome != nil {
		return
	}
	a.outcome = &model.Outcome{Claim: a.Claim, Problem: problem, StartedAt: a.startedAt, EndedAt: k.clock()}
	if problem == nil {
		a.outcome.Result = a.result()
		k.files = append(k.files, a.maker())
		if a.onWorker() {
			a.outcome.Location = &model.Location{ShuffleDir: k.shuffleDir}
		}
	}
	k.check.ended(a)
	k.finish(a)
}

func (a *attempt) result() *model.Result {
	if a.reuses != nil {
		return a.reusedResult()
	}
	return &model.Result{
		Size: taskBytes, Digest: a.digest(), Files: a.stageFiles(),
		Counters: map[string]int64{counter: a.worker.random.Int64N(1 << 40)}, Stats: &model.Stats{BytesIn: taskBytes},
	}
}

// digest follows from the task, its code and what it read, unless the job is nondeterministic.
func (a *attempt) digest() uint64 {
	const prime = 1099511628211
	digest := uint64(a.Stage)<<32 | uint64(a.Task)
	for _, letter := range behaviour(a.stage()) {
		digest = digest*prime + uint64(letter)
	}
	for _, source := range a.sources {
		digest = digest*prime + source.outcome.Result.Digest
	}
	if a.worker.chance(a.job.nondeterminism) {
		digest += a.worker.random.Uint64()
	}
	return digest
}
