// Package reuse asks of each task of a planned job: is there a result with its fingerprint? Resuming, going on after a
// fix, --skip-if-done and --incremental differ only in where they look for one. Start at Walk.
//
// It reads input and output files to judge a result, but changes nothing and never talks to a coordinator.
package reuse

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/client/plan/recipe"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/system/parallel"
)

// Earlier is where results may come from. Any field may be nil.
type Earlier struct {
	// Index is what the last incremental job has left with the output.
	Index *model.Index
	// Job has, or had, the output.
	Job *Job
	// Published is the output's result. Without it, published files are taken to be as their tasks left them.
	Published storage.Published
}

// A Job is what the store has of an earlier job.
type Job struct {
	Spec   *model.Spec
	Status *model.Status
	// Winners has an entry for each task of each stage that runs code: nil, or its winner, even if that one's file is lost.
	Winners [][]*model.Outcome
	Read    recipe.BlobReader
}

// A walker is one call of Walk.
type walker struct {
	Earlier
	planned *plan.Planned
	spec    *model.Spec
	known   *knownResults
	// acceptsMore is recipe.AcceptsMore of the Job and the planned job.
	acceptsMore bool
	// earlierPlan returns the Job's plan, or nil if that has been deleted.
	earlierPlan func() *model.Plan
	// tasks has what has been found so far, by stage.
	tasks [][]task
}

// A task is what the walk has found out about one planned task.
type task struct {
	// id is nil if the task reads one that must run, so that its fingerprint cannot be known yet.
	id *model.TaskIdentity
	// known is a trusted result with its fingerprint.
	known *model.KnownTask
	// winner is the one that the Job has in its place, if that still holds.
	winner *model.Outcome
	// otherRecords says that its input files look the same as an earlier run's, and are not.
	otherRecords bool
	// damaged counts the files that an earlier run of it published, and that have been changed or removed.
	damaged int
}

func (t *task) result() *model.Result {
	if t.winner != nil {
		return t.winner.Result
	}
	return t.known.GetResult()
}

func (t *task) isReused() bool { return t.known != nil || t.winner != nil && !t.winner.Lost }

// Walk goes through the planned stages in order. The results that it finds for one stage give it the fingerprints of the next.
func Walk(ctx context.Context, planned *plan.Planned, earlier Earlier, keep plan.Keep) (*Report, error) {
	known, err := gather(ctx, earlier)
	if err != nil {
		return nil, err
	}
	w := &walker{Earlier: earlier, planned: planned, spec: planned.Spec, known: known}
	w.earlierPlan = sync.OnceValue(w.readEarlierPlan)
	var revision *plan.Revision
	if w.Job != nil {
		revision = plan.NewRevision(w.Job.Spec, w.spec, w.Job.Status, keep)
		w.acceptsMore = recipe.AcceptsMore(w.Job.Spec, w.spec)
	}
	for fingerprint, task := range known.tasks {
		if w.setAsideTooMuch(task.Result) {
			delete(known.tasks, fingerprint)
		}
	}
	for index, stage := range w.spec.Stages[:w.spec.CodeStages()] {
		tasks := make([]task, stage.Tasks)
		w.tasks = append(w.tasks, tasks)
		mayStay := revision != nil && revision.MayStay(index)
		older := mayStay && revision.AcceptsOlderCode(index)
		var allHold atomic.Bool
		allHold.Store(true)
		err := parallel.For(len(tasks), runtime.GOMAXPROCS(0), func(n int) error {
			if !w.visit(ctx, model.TaskID{Stage: int32(index), Task: int32(n)}, mayStay, older) {
				allHold.Store(false)
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
		stays := mayStay && allHold.Load()
		if revision != nil {
			revision.Decide(index, stays)
		}
		w.settle(tasks, stays)
	}
	return w.report(revision), nil
}

// visit looks for a task's result. If its stage may stay in place, it reports whether the winner in its place, if there
// is one, holds. older accepts a winner that other code has made.
func (w *walker) visit(ctx context.Context, at model.TaskID, mayStay, older bool) (holds bool) {
	t := &w.tasks[at.Stage][at.Task]
	var winner *model.Outcome
	if mayStay {
		winner = w.Job.Winners[at.Stage][at.Task]
	}
	if winner == nil && w.known.isEmpty() {
		return true
	}
	if t.id = w.spec.Identify(at, w.planned.Input(), w.resultOf); t.id == nil {
		return winner == nil
	}
	digestNow := sync.OnceValues(func() (uint64, error) { return w.planned.DigestOfInput(ctx, at) })
	sameRecords := func(result *model.Result) bool {
		if result.InputStamp == t.id.Stamp {
			return true
		}
		// The list of bad records has line numbers, which depend on more of a file than the task has read.
		digest, err := digestNow()
		same := err == nil && digest == result.InputDigest && result.BadRecords.GetCount() == 0
		t.otherRecords = t.otherRecords || !same
		return same
	}
	if known := w.known.tasks[t.id.Fingerprint]; known != nil && sameRecords(known.Result) {
		t.known = known
	}
	if damaged := w.known.damaged[t.id.Fingerprint]; damaged != nil {
		t.damaged = countDamaged(ctx, w.Published, damaged)
	}
	if winner == nil {
		return true
	}
	isOwn := bytes.Equal(winner.Result.GetFingerprint(), t.id.Fingerprint[:]) || older && w.readsTheSame(at)
	if isOwn && !w.setAsideTooMuch(winner.Result) && sameRecords(winner.Result) && w.known.backs(winner) {
		t.winner = winner
	}
	return t.winner != nil
}

// setAsideTooMuch reports whether a result may lack records that the planned job accepts.
func (w *walker) setAsideTooMuch(result *model.Result) bool {
	return w.acceptsMore && result.GetBadRecords().GetCount() > 0
}

// settle leaves the known results as the job is to get them, once a stage's fate is decided.
func (w *walker) settle(tasks []task, stays bool) {
	for i := range tasks {
		t := &tasks[i]
		if !stays {
			t.winner = nil
		}
		switch {
		case t.id == nil:
		case t.known == nil, t.winner != nil && t.winner.Result.Origin == nil:
			delete(w.known.tasks, t.id.Fingerprint) // It is wrong, or the store has it.
			t.known = nil
		default:
			w.known.restamp(t.known, t.id.Stamp)
		}
	}
}

func (w *walker) resultOf(at model.TaskID) *model.Result { return w.tasks[at.Stage][at.Task].result() }

// readsTheSame reports whether a task has the input that the Job gave the task in its place, leaving aside its stamp.
// What the two read of earlier stages is the same, since those stay in place.
func (w *walker) readsTheSame(at model.TaskID) bool {
	was := w.Job.Spec
	if was.Stages[at.Stage].Kind == model.Stage_KIND_REDUCE {
		return true
	}
	before, now := was.SourceOf(at.Stage, at.Task), w.spec.SourceOf(at.Stage, at.Task)
	if before.Index != now.Index || before.Step != now.Step || before.Split() != now.Split() || w.earlierPlan() == nil {
		return false
	}
	return was.Identify(at, w.earlierPlan(), w.resultOf).Fingerprint == was.Identify(at, w.planned.Input(), w.resultOf).Fingerprint
}

func (w *walker) readEarlierPlan() *model.Plan {
	if w.Job.Spec.Plan == w.spec.Plan {
		return w.planned.Input()
	}
	was := new(model.Plan)
	if w.Job.Read.Decode(w.Job.Spec.Plan, was) != nil {
		return nil
	}
	return was
}

// all reports whether something is true of every task.
func (w *walker) all(holds func(*task) bool) bool {
	return !slices.ContainsFunc(w.tasks, func(tasks []task) bool {
		return slices.ContainsFunc(tasks, func(t task) bool { return !holds(&t) })
	})
}
