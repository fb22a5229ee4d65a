package worker

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// An attempt runs one claim on a goroutine of its own. Meanwhile the loop uses only kill, started and live.
type attempt struct {
	config   *Config
	children *childPool
	job      *jobCache
	claim    *model.Claim
	// kill stops the attempt. Its argument is the problem to report, or nil if the attempt is simply not wanted.
	kill    context.CancelCauseFunc
	started time.Time
	stall   stallDetector
	live    liveState

	spec    *model.Spec
	stage   *model.Stage
	storage storage.Backend
	// inputs says which tasks of earlier stages the attempt reads, and sources holds the winners of those tasks.
	inputs  []model.StageInput
	sources []*model.Outcome
	// winnersRead holds all the winners of those stages.
	winnersRead map[int32][]*model.Outcome
	// lookupCopy is set if other workers hold some of the right side of its hash join.
	lookupCopy *lookupCopy
	// allWinners holds those of every earlier stage, if the attempt is at the commit and needs them.
	allWinners [][]*model.Outcome
	// staged says that the attempt has created its output file, and stagedFiles that it has begun to stage others.
	staged, stagedFiles bool
	// asLines says that the output file is a part of lines, where the spec leaves that open.
	asLines bool
	// stderr is that of the child's run whose answer is reported.
	stderr *model.Tail
	// Only a Replayer sets these.
	replay *model.Replay
	echo   io.Writer
}

// run returns the outcome to report. It returns soon after ctx ends, even if the work is stuck in a system call.
func (a *attempt) run(ctx context.Context) *model.Outcome {
	var ended *model.Outcome
	done := detach(func() { ended = a.work(ctx) })
	a.supervise(ctx, done)
	outcome := &model.Outcome{}
	if endsSoon(done) {
		outcome = ended
	} else {
		a.config.Logger.Warn("an attempt is stuck, and is left behind", "job", a.claim.Job, "attempt", a.claim.Attempt)
		outcome.Problem = killReason(ctx)
		a.children.addSlotUntil(done)
	}
	outcome.Claim = a.claim
	outcome.WorkerName = a.config.Name
	outcome.StartedAt = a.started.UnixNano()
	outcome.EndedAt = outcome.StartedAt + int64(time.Since(a.started)) // The wall clock may have been set meanwhile.
	truncateResult(outcome.Result)
	truncateProblem(outcome.Problem)
	if problem := outcome.Problem; problem != nil {
		level := hclog.Warn
		if problem.Class == model.Problem_CLASS_ABANDONED {
			level = hclog.Debug
		}
		a.config.Logger.Log(level, "an attempt did not succeed", "job", a.claim.Job, "stage", a.claim.Stage,
			"task", a.claim.Task, "attempt", a.claim.Attempt, "class", problem.Class, "error", problem.Message)
	}
	return outcome
}

func (a *attempt) work(ctx context.Context) *model.Outcome {
	result, err := a.execute(ctx)
	if err == nil {
		outcome := &model.Outcome{Result: result, Stderr: a.stderr.GetText(), StderrOffset: a.stderr.GetOffset()}
		if a.spec.OnWorkers(a.stage) && a.staged {
			outcome.Location = &model.Location{ShuffleDir: a.job.shuffleDir.ID} // The leader knows the address.
		}
		return outcome
	}
	a.discard()
	// An error without a class comes from this machine, and not from the user's code.
	problem := model.AsProblem(err, model.Problem_CLASS_UNFIT)
	if ctx.Err() != nil {
		input := problem.Input
		problem = killReason(ctx)
		problem.Input = input
	} else if problem.LostSource != nil && !problem.Unreachable && a.stage.Kind.RunsCode() {
		a.addMissing(ctx, problem)
	}
	return &model.Outcome{Problem: problem, Stderr: a.stderr.GetText(), StderrOffset: a.stderr.GetOffset()}
}

func killReason(ctx context.Context) *model.Problem {
	if stall, ok := errors.AsType[*model.Problem](context.Cause(ctx)); ok {
		return proto.CloneOf(stall)
	}
	return model.Problemf(model.Problem_CLASS_ABANDONED, "the worker stopped the attempt")
}

func (a *attempt) discard() {
	if a.stagedFiles {
		a.storage.Committer.DiscardFiles(a.claim)
	}
	switch {
	case a.staged && a.stage.WritesParts:
		a.storage.Committer.Discard(storage.JobPart(a.spec, a.claim, a.asLines))
	case a.staged:
		a.storage.Shuffle.Discard(a.claim)
	}
}

// execute runs a commit or a clean-up in the worker itself. Any other stage needs a child.
func (a *attempt) execute(ctx context.Context) (*model.Result, error) {
	if err := a.load(ctx); err != nil {
		return nil, err
	}
	ctx = storage.WithProgress(ctx, a.stall.noteProgress)
	began := time.Now()
	result := &model.Result{}
	var err error
	switch a.stage.Kind {
	case model.Stage_KIND_COMMIT:
		err = a.commit(ctx, result)
	case model.Stage_KIND_CLEANUP:
		err = a.storage.Committer.CleanUp(ctx)
	default:
		return a.reuseOrRun(ctx)
	}
	result.Stats = &model.Stats{StorageTime: int64(time.Since(began))}
	return result, err
}

// reuseOrRun returns the task's result, marked with the fingerprint by which a later run can find it.
func (a *attempt) reuseOrRun(ctx context.Context) (*model.Result, error) {
	identity, plan, err := a.identify(ctx)
	if err != nil {
		return nil, err
	}
	result, err := a.reuse(ctx, identity, plan)
	if result != nil || err != nil {
		return result, err
	}
	if result, err = a.runTask(ctx, a.task(ctx, identity.ID, plan)); err != nil {
		return nil, err
	}
	identity.Mark(result)
	return result, nil
}

// runTask gathers the task's segments, runs the user's code, and stores what that wrote.
func (a *attempt) runTask(ctx context.Context, task *model.Task) (*model.Result, error) {
	gathered := &gatheredFile{dir: a.job.dir}
	defer gathered.close()
	a.live.beginGather()
	if err := a.gather(ctx, task, gathered); err != nil {
		return nil, err
	}
	gatherTime := a.live.endGather()
	files := &attemptFiles{attempt: a, ctx: ctx, files: task.Files, pieces: task.Pieces, opened: make([]bool, len(task.Files)), gathered: gathered}
	files.readCtx, files.stopReading = context.WithCancel(ctx)
	compute := a.compute
	if a.mayDieOfRecords() {
		compute = a.computeWithoutFatalRecords
	}
	result, err := compute(ctx, task, files)
	computed := time.Now()
	err = files.finish(result, err)
	if stats := result.GetStats(); stats != nil {
		if task.Gathered != nil {
			stats.ShuffleTime += int64(gatherTime)
		}
		stats.StorageTime += int64(time.Since(computed))
	}
	return result, err
}

// compute has a child run the task. Only a child that succeeded is used again, since the state of any other is unknown.
func (a *attempt) compute(ctx context.Context, task *model.Task, files *attemptFiles) (*model.Result, error) {
	p, err := a.takeChild(ctx)
	if err != nil {
		return nil, err
	}
	result, err := a.computeIn(ctx, p, task, files)
	if err != nil {
		a.children.drop(p)
		return nil, err
	}
	a.children.putBack(p)
	return result, nil
}

func (a *attempt) takeChild(ctx context.Context) (*process, error) {
	timeout := a.stall.timeout.Swap(0) // Waiting for another child to end is no stall.
	p, err := a.children.reserve(ctx, a.job, programID{a.claim.Revision, programOf(a.spec, a.stage), heldOf(a.needs())})
	a.stall.timeout.Store(timeout)
	if err != nil {
		return nil, err
	}
	return p, a.children.start(p, func() ([]string, error) { return a.argv(ctx) })
}

func (a *attempt) computeIn(ctx context.Context, p *process, task *model.Task, files *attemptFiles) (*model.Result, error) {
	if err := p.workDir.prepare(p.home); err != nil {
		return nil, err
	}
	if err := p.outputDir.prepare(p.home); err != nil {
		return nil, err
	}
	task.OutputDir = p.outputDir.path
	task.Scratch = p.home
	task.Directory = p.workDir.path
	shipped, err := a.linkShippedFiles(ctx, task.Directory)
	if err != nil {
		return nil, err
	}
	persistent := a.config.PersistentChild
	if persistent != nil {
		task.Directory = persistent.Directory
	}
	task.Replay = a.replay
	if a.echo != nil {
		p.Echo(a.echo)
	}
	a.stall.waitForChild()
	a.live.beginRun(p)
	finished, err := a.runWatched(ctx, p, task, files)
	a.stall.waitForStorage()
	a.stderr = a.live.endRun()
	if persistent != nil {
		_, _ = io.WriteString(persistent.Output, a.stderr.Text)
	}
	if err != nil {
		return nil, err
	}
	if err := shipped.check(); err != nil {
		return nil, err
	}
	if finished.Problem != nil {
		return nil, a.checkProblem(finished.Problem)
	}
	if result := finished.Result; result != nil {
		// The child has listed what its commands left in their own directories. With also caps that list.
		result.LeftFiles = p.workDir.leftFiles(shipped).With(result.LeftFiles)
		err = a.stageFiles(ctx, &p.outputDir, result)
	}
	return finished.Result, err
}

// argv returns the command line of the attempt's child: the step's own binary, or else sheaf itself.
func (a *attempt) argv(ctx context.Context) ([]string, error) {
	if persistent := a.config.PersistentChild; persistent != nil {
		return persistent.Argv, nil
	}
	step := a.spec.Steps[a.stage.Step]
	if step.Binary == "" {
		return ownChildArgv(a.config.Self, step), nil
	}
	binary, err := a.job.blob(ctx, a.storage, blobKey{digest: step.Binary, executable: true})
	if err != nil {
		return nil, err
	}
	return []string{binary.path}, nil
}

func ownChildArgv(self string, step *model.Step) []string {
	if step.Builtin != "" {
		return []string{self, "__child", step.Builtin}
	}
	return []string{self, "__child"}
}

// checkProblem makes a child's problem safe to report. It turns the index of a corrupt segment into the claim that
// wrote it. A child may not choose any other class that is retried without limit.
func (a *attempt) checkProblem(problem *model.Problem) *model.Problem {
	source := problem.LostSource
	problem.LostSource = nil
	problem.OtherLostSources = nil
	problem.Unreachable = false
	switch class := problem.Class; {
	case class == model.Problem_CLASS_INPUT_LOST && source != nil && within(source.Task, a.sources):
		problem.LostSource = a.sources[source.Task].Claim
	case class != model.Problem_CLASS_PERMANENT && class != model.Problem_CLASS_UNFIT:
		problem.Class = model.Problem_CLASS_FAILED
	}
	return problem
}

// addMissing adds to a problem the other local or shared files that are gone; a fetch does the same for remote ones.
// Files tend to be lost together, and a reducer that reported only the first would have to run again for each.
func (a *attempt) addMissing(ctx context.Context, problem *model.Problem) {
	for _, winner := range a.sources {
		if ctx.Err() != nil {
			return
		}
		c := winner.Claim
		if c.TaskID() == problem.LostSource.TaskID() || a.isRemote(winner) {
			continue
		}
		source, err := a.storage.Shuffle.Open(ctx, winner.Maker())
		a.stall.noteProgress()
		switch {
		case err == nil:
			source.Close()
		case errors.Is(err, fs.ErrNotExist):
			added := problem.AddLostSource(c)
			if !added {
				return
			}
		default:
			return
		}
	}
}
