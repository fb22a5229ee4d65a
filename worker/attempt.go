package worker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/child"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// An attempt is one claim being carried out. While it runs, the loop uses only kill, started and progress.
type attempt struct {
	config   *Config
	children *childPool
	job      *jobCache
	claim    *model.Claim
	// kill takes the problem to report.
	kill    context.CancelCauseFunc
	started time.Time
	stall   stallDetector
	// progress is nil when there is no news.
	progress atomic.Pointer[model.Progress]

	spec    *model.Spec
	stage   *model.Stage
	storage storage.Backend
	// sources holds the winners that its feeds name: the sample, the maps, or those that ended a step.
	inputs  []model.StageInput
	sources []*model.Outcome
	// staged says that it has created its file.
	staged bool
	stderr string
	// Only a Replayer sets these.
	replay *model.Replay
	echo   io.Writer
}

// run returns soon after ctx ends, even if the work is stuck in a system call.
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
	outcome.Claim, outcome.WorkerName = a.claim, a.config.Name
	outcome.StartedAt, outcome.EndedAt = a.started.UnixNano(), a.started.Add(time.Since(a.started)).UnixNano()
	outcome.Result, outcome.Problem = truncateResult(outcome.Result), truncateProblem(outcome.Problem)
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
		outcome := &model.Outcome{Result: result, Stderr: a.stderr}
		if a.spec.OnWorkers(a.stage) && a.staged {
			outcome.Location = &model.Location{ShuffleDir: a.job.shuffleDir.ID} // The leader knows the address.
		}
		return outcome
	}
	a.discard()
	// What has no class yet went wrong on this machine, and not in the user's code.
	problem := model.AsProblem(err, model.Problem_CLASS_UNFIT)
	if ctx.Err() != nil {
		input := problem.Input
		problem = killReason(ctx)
		problem.Input = input
	} else if problem.LostSource != nil && !problem.Unreachable {
		a.addMissing(ctx, problem)
	}
	return &model.Outcome{Problem: problem, Stderr: a.stderr}
}

func killReason(ctx context.Context) *model.Problem {
	if stall, ok := errors.AsType[*model.Problem](context.Cause(ctx)); ok {
		return proto.CloneOf(stall)
	}
	return model.Problemf(model.Problem_CLASS_ABANDONED, "the worker stopped the attempt")
}

func (a *attempt) discard() {
	switch {
	case a.staged && a.stage.WritesParts:
		a.storage.Committer.Discard(storage.PartOf(a.claim, a.spec.Writing))
	case a.staged:
		a.storage.Shuffle.Discard(a.claim)
	}
}

func (a *attempt) execute(ctx context.Context) (*model.Result, error) {
	if err := a.load(ctx); err != nil {
		return nil, err
	}
	began := time.Now()
	stored := func(err error) (*model.Result, error) {
		return &model.Result{Stats: &model.Stats{StorageTime: int64(time.Since(began))}}, err
	}
	ctx = storage.WithProgress(ctx, a.stall.tick)
	switch a.stage.Kind {
	case model.Stage_KIND_COMMIT:
		return stored(a.storage.Committer.Publish(ctx, a.claim.Attempt, storage.ManifestOf(a.sources, a.spec.Writing)))
	case model.Stage_KIND_CLEANUP:
		return stored(a.storage.Committer.CleanUp(ctx))
	}
	task, err := a.task(ctx)
	if err != nil {
		return nil, err
	}
	fetchBegan := time.Now()
	copies, err := a.fetch(ctx)
	if err != nil {
		return nil, err
	}
	defer copies.remove()
	fetching := time.Since(fetchBegan)
	files := newAttemptFiles(ctx, a, task.Files, copies)
	result, err := a.compute(ctx, task, files)
	computed := time.Now()
	err = files.finish(result, err)
	if stats := result.GetStats(); stats != nil {
		if copies.path != "" {
			stats.ShuffleTime += int64(fetching)
		}
		stats.StorageTime += int64(time.Since(computed))
	}
	return result, err
}

// compute has a child run the task. Only a child that succeeded is used again: another's state is unknown.
func (a *attempt) compute(ctx context.Context, task *model.Task, files *attemptFiles) (*model.Result, error) {
	p, err := a.children.take(a.job, programID{a.claim.Revision, a.stage.Step}, func() ([]string, error) { return a.argv(ctx) })
	if err != nil {
		return nil, err
	}
	var result *model.Result
	if err = p.workDir.prepare(p.home); err == nil {
		task.Scratch, task.Directory = p.home, p.workDir.path
		result, err = a.computeIn(ctx, p, task, files)
	}
	if err == nil && p.workDir.reset() == nil {
		a.children.putBack(p)
	} else {
		a.children.drop(p)
	}
	return result, err
}

func (a *attempt) computeIn(ctx context.Context, p *process, task *model.Task, files *attemptFiles) (*model.Result, error) {
	shipped, err := a.linkShippedFiles(ctx, task.Directory)
	if err != nil {
		return nil, err
	}
	resident := a.config.PersistentChild
	if resident != nil {
		task.Directory = resident.Directory
	}
	task.Replay = a.replay
	if a.echo != nil {
		p.Echo(a.echo)
	}
	a.stall.turnTo(theChild)
	finished, err := p.Run(ctx, task, files)
	a.stall.turnTo(theStorage)
	a.stderr = p.Stderr()
	if resident != nil {
		_, _ = io.WriteString(resident.Output, a.stderr)
	}
	if err = cmp.Or(err, shipped.check()); err != nil {
		return nil, err
	}
	if finished.Problem != nil {
		return nil, a.checkProblem(finished.Problem)
	}
	if result := finished.Result; result != nil {
		// A child lists what its commands left in directories of their own. With also bounds that list.
		result.LeftFiles = p.workDir.leftFiles(shipped).With(result.LeftFiles)
	}
	return finished.Result, nil
}

func (a *attempt) argv(ctx context.Context) ([]string, error) {
	if resident := a.config.PersistentChild; resident != nil {
		return resident.Argv, nil
	}
	step := a.spec.Steps[a.stage.Step]
	if step.Binary == "" {
		return child.Argv(a.config.Self, step, ""), nil
	}
	binary, err := a.job.blob(ctx, a.storage, blobKey{step.Binary, true})
	if err != nil {
		return nil, err
	}
	return child.Argv(a.config.Self, step, binary.path), nil
}

// checkProblem completes a child's problem. It may not claim a class that is retried without limit.
func (a *attempt) checkProblem(problem *model.Problem) *model.Problem {
	source := problem.LostSource
	problem.LostSource, problem.OtherLostSources, problem.Unreachable = nil, nil, false
	switch class := problem.Class; {
	case class == model.Problem_CLASS_INPUT_LOST && source != nil && within(source.Task, a.sources):
		problem.LostSource = a.sources[source.Task].Claim
	case class != model.Problem_CLASS_PERMANENT && class != model.Problem_CLASS_UNFIT:
		problem.Class = model.Problem_CLASS_FAILED
	}
	return problem
}
