package worker

import (
	"context"
	"errors"
	"io/fs"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/engine/shuffle"
	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// To the scheduler, reuse is an attempt like any other. It finds its fingerprint among the results that the client has
// given the job, makes sure that their files are sound, and reports the result as its own. If anything is amiss, it runs.

// knownResults is the job's Spec.Known.
type knownResults struct {
	tasks  model.Known
	recipe *model.Recipe
}

func (a *attempt) knownResults(ctx context.Context) (*knownResults, error) {
	if a.spec.Known == "" {
		return &knownResults{}, nil
	}
	return a.job.known.get(ctx, a.spec.Known, immutable, func() (*knownResults, error) {
		index := new(model.Index)
		if err := readMessage(ctx, a.storage, a.spec.Known, index); err != nil {
			return nil, err
		}
		known := &knownResults{tasks: model.Known{}, recipe: index.Recipe}
		known.tasks.Add(index.Tasks...)
		return known, nil
	})
}

// reuse returns an earlier result of the task, or nil if the task must run.
func (a *attempt) reuse(ctx context.Context, identity *model.TaskIdentity, plan *model.Plan) (*model.Result, error) {
	if a.replay != nil {
		return nil, nil
	}
	known, err := a.knownResults(ctx)
	if err != nil {
		return nil, err
	}
	task := known.tasks[identity.Fingerprint]
	if task == nil || task.Result.InputStamp != identity.Stamp {
		return nil, nil
	}
	if plan != nil && a.halfWritten(ctx, task.Result, plan.Files, a.spec.SplitOf(a.claim.TaskID(), plan).Pieces) != nil {
		return nil, nil
	}
	result := proto.CloneOf(task.Result)
	if err := a.adoptFiles(ctx, task, result); err != nil {
		a.config.Logger.Debug("cannot reuse a result", "job", a.claim.Job, "stage", a.claim.Stage, "task", a.claim.Task, "error", err)
		a.discard()
		a.staged, a.asLines = false, false
		return nil, ctx.Err()
	}
	return result, nil
}

// adoptFiles returns nil if later stages and the commit can use a known task's files as this attempt's.
func (a *attempt) adoptFiles(ctx context.Context, task *model.KnownTask, result *model.Result) error {
	origin := result.Origin
	if !a.stage.WritesParts {
		if err := a.verifyShuffleFile(ctx, result); err != nil {
			return err
		}
	}
	a.asLines = result.Content == model.Result_CONTENT_LINES
	var part *storage.ListedFile
	if a.stage.WritesParts && (result.Size > 0 || !a.spec.OutputOf(a.claim.Stage).Writing.GetOmitEmpty()) {
		part = new(storage.PartFor(a.spec, a.claim, result))
	}
	switch {
	case !origin.Published:
		return a.storage.Keeper.StillStaged(ctx, origin.Claim, part, result.Files)
	case part == nil || part.Name == task.Part:
		return nil // The client has checked what is published, and the check before the commit will again.
	}
	origin.PartRestaged = true
	return a.restagePart(ctx, task)
}

// restagePart stages a published part under the name that this task gives it.
func (a *attempt) restagePart(ctx context.Context, task *model.KnownTask) error {
	to := storage.JobPart(a.spec, a.claim, a.asLines)
	a.staged = true
	switch {
	case task.Result.Size == 0:
		sink, err := a.storage.Committer.Stage(ctx, to)
		if err != nil {
			return err
		}
		_, err = sink.Finish()
		return errors.Join(err, sink.Close())
	case task.Part == "":
		return fs.ErrNotExist // It was an empty table among parts of lines, and was left out.
	}
	return a.storage.Keeper.Restage(ctx, storage.PartIn(task), task.PartStamp, to)
}

// verifyShuffleFile reads all of the file. If it only looked, a reader that found damage would get the same file from each rerun.
func (a *attempt) verifyShuffleFile(ctx context.Context, result *model.Result) error {
	if result.Size == 0 {
		return nil
	}
	if a.spec.OnWorkers(a.stage) {
		return fs.ErrNotExist // Other workers can fetch only the files of winners themselves.
	}
	content, err := storage.ReadWhole(a.storage.Shuffle.Open(ctx, result.Origin.Claim))
	if err != nil {
		return err
	}
	defer content.Close()
	return shuffle.Verify(storage.Watched(ctx, content), result.Size, result.Digest)
}
