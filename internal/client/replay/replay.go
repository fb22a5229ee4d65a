// Package replay runs one task of a job again on this machine, with the worker's own code, and changes nothing in the
// job. It also narrows a failure down to the record that causes it. It knows nothing of how results are shown.
package replay

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/client/plan"
	"github.com/sheaf-mr/sheaf/internal/cluster/exchange"
	"github.com/sheaf-mr/sheaf/internal/engine/format"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/worker"
)

// attemptName is the name of every replayed attempt. It sorts before those of the job's own attempts.
var attemptName = model.AttemptName(0, 0)

// Config says what to replay, and how.
type Config struct {
	Job         *client.Handle
	Stage, Task int32
	// Self is the path of the sheaf executable.
	Self string
	// Fetcher reads map output from a cluster's workers.
	Fetcher *exchange.Fetcher
}

// A Task is ready to be run, one run at a time. It must be closed.
type Task struct {
	// Name is such as "map/0".
	Name string

	// earlier is how the task's attempts in the job ended.
	earlier       []*model.Outcome
	self, scratch string
	// debugger is model.Replay.Debugger.
	debugger string
	spec     *model.Spec
	stage    *model.Stage
	claim    *model.Claim
	files    *replayStorage
	code     *plan.Planned
	attempt  func(context.Context, *model.Claim, *model.Replay, io.Writer) *model.Outcome
}

// Open reads all that it needs of the job, and then closes it, so that a long replay does not block other commands.
func Open(ctx context.Context, c Config) (*Task, error) {
	defer c.Job.Close()
	snapshot, err := takeSnapshot(ctx, c.Job, c.Stage)
	if err != nil {
		return nil, err
	}
	spec := snapshot.spec
	t := &Task{Name: spec.TaskName(c.Stage, c.Task), self: c.Self, spec: spec, stage: spec.Stages[c.Stage]}
	if !t.stage.Kind.RunsCode() {
		return nil, fmt.Errorf("%s runs none of the job's code: replay a map or a reduce task", t.Name)
	}
	for outcome, err := range c.Job.Outcomes(ctx, c.Stage, c.Task, c.Task+1) {
		if err != nil {
			return nil, err
		}
		t.earlier = append(t.earlier, outcome)
	}
	if t.files, err = openStorage(ctx, spec, c.Job); err != nil {
		return nil, t.cannotReplay(err)
	}
	if snapshot.missing != nil {
		return nil, t.cannotReplay(snapshot.missing)
	}
	// A replay writes plain text, and nothing to a shuffle directory. Its input is still found, since winners record their locations.
	if writing := spec.OutputOf(c.Stage).Writing; writing != nil {
		writing.Compression, writing.Suffix, writing.OmitEmpty = "", "", false
	}
	spec.Shuffle = model.Shuffle_SHUFFLE_UNSPECIFIED
	spec.Policy = &model.Policy{StallTimeout: spec.Policy.GetStallTimeout()} // Files are no failure here, even with no -o.
	if t.scratch, err = os.MkdirTemp("", "sheaf-replay-"); err != nil {
		return nil, err
	}
	backend := storage.Backend{Inputs: t.files, Shuffle: replayShuffle{t.files}, Committer: replayCommitter{files: t.files}}
	t.attempt = worker.Replayer(worker.Config{
		Coordinator: snapshot, Scratch: t.scratch, Self: c.Self, Exchange: &exchange.Endpoint{Fetcher: c.Fetcher},
		Storage: func(context.Context, *model.Spec, string) (storage.Backend, error) { return backend, nil },
	}, c.Job.ID)
	t.claim = &model.Claim{Job: c.Job.ID, Stage: c.Stage, Task: c.Task, Attempt: attemptName}
	return t, nil
}

// Close removes all that the runs have left.
func (t *Task) Close() {
	if t.code != nil {
		t.code.Close()
	}
	os.RemoveAll(t.scratch)
}

// Unit is what the task's records are: "line", "row", "file" or "key".
func (t *Task) Unit() string {
	if t.stage.Kind == model.Stage_KIND_REDUCE {
		return "key"
	}
	source := t.spec.SourceOf(t.claim.Stage, t.claim.Task)
	if source.Step == 0 || source.Rows != nil {
		return format.For(t.spec, source.Rows).RecordName()
	}
	return format.Lines{}.RecordName()
}

// OutputUnit is what the task writes: "line" or "row".
func (t *Task) OutputUnit() string {
	if t.stage.EndsStep() && t.step().WritesRows || !t.stage.EndsStep() && t.step().Grouping != nil {
		return "row"
	}
	return "line"
}

// SetStallTimeout replaces the job's --stall-timeout.
func (t *Task) SetStallTimeout(timeout time.Duration) {
	t.spec.Policy = &model.Policy{StallTimeout: int64(timeout)}
}

// Run runs the task on all of its input. A failure of the task is in the outcome, and is no error.
func (t *Task) Run(ctx context.Context, output, stderr io.Writer) (*model.Outcome, error) {
	if t.step().Describing != nil {
		output = io.Discard // What it has learnt is encoded for later tasks.
	}
	t.files.keepFiles = true
	defer func() { t.files.keepFiles = false }()
	return t.run(ctx, &model.Replay{Debugger: t.debugger}, output, stderr)
}

// FilesDir is the temporary directory to which Run has moved the files that the task left for the output, or "" if it
// left none. It outlasts Close.
func (t *Task) FilesDir() string { return t.files.filesDir }

// WriteInput writes the input as the task's code reads it: the given records, or all of them if that is nil.
func (t *Task) WriteInput(ctx context.Context, records *model.RecordRange, to io.Writer) error {
	return t.read(ctx, &model.Replay{Shows: model.Replay_SHOWS_INPUT, Records: records}, to)
}

// read is a run without the user's code, so only the input itself can make it fail.
func (t *Task) read(ctx context.Context, request *model.Replay, to io.Writer) error {
	outcome, err := t.run(ctx, request, to, io.Discard)
	if err == nil && outcome.Problem != nil {
		err = fmt.Errorf("%s fails even without its code: %w", t.Name, outcome.Problem)
	}
	return err
}

func (t *Task) run(ctx context.Context, request *model.Replay, output, stderr io.Writer) (*model.Outcome, error) {
	if t.step().Binary != "" && t.spec.Platform != plan.ThisPlatform {
		return nil, t.cannotReplay(fmt.Errorf("its binary is for %s, and this machine is %s; name the job's package with --program",
			t.spec.Platform, plan.ThisPlatform))
	}
	t.files.output = output
	outcome := t.attempt(ctx, t.claim, request, stderr)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case outcome.Problem == nil || outcome.TaskFailed():
		return outcome, nil
	case outcome.Problem.Class == model.Problem_CLASS_INPUT_LOST:
		return nil, t.cannotReplay(fmt.Errorf("%w\na job deletes such files once it has no use for them, and makes others again when it goes on",
			outcome.Problem))
	}
	return nil, t.cannotReplay(outcome.Problem)
}

// FailedBefore reports whether an attempt at the task failed in the job.
func (t *Task) FailedBefore() bool {
	return slices.ContainsFunc(t.earlier, (*model.Outcome).TaskFailed)
}

func (t *Task) step() *model.Step { return t.spec.Steps[t.stage.Step] }

func (t *Task) cannotReplay(cause error) error {
	return fmt.Errorf("cannot replay %s: %w", t.Name, cause)
}
