package client

import (
	"context"
	"errors"
	"slices"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// errReuseFailed means that a task failed for good though it had a result. That was damaged, and the input was not there.
var errReuseFailed = errors.New("a task could not use its earlier result")

// filesToUpload returns the input files of which the job needs copies. A plain job needs them all, since its finished maps
// may be lost with a worker. An incremental job keeps those in the output, so it needs only what its other tasks read.
func (j *Handle) filesToUpload(ctx context.Context, spec *model.Spec) ([]*model.File, error) {
	plan := new(model.Plan)
	if err := j.blobs(ctx, spec).Decode(spec.Plan, plan); err != nil {
		return nil, err
	}
	files := slices.Clone(plan.Files)
	if spec.Incremental {
		wanted, err := j.filesOfUnfinishedTasks(ctx, spec, plan)
		switch {
		case errors.Is(err, errReuseFailed): // Other results may be damaged too, and each would stop the job in turn.
		case err != nil:
			return nil, err
		default:
			files = wanted
		}
	}
	return slices.DeleteFunc(files, func(file *model.File) bool { return !spec.Uploads(file) }), nil
}

// filesOfUnfinishedTasks returns what the tasks read that have neither a winner nor a known result, as workers will find.
func (j *Handle) filesOfUnfinishedTasks(ctx context.Context, spec *model.Spec, plan *model.Plan) ([]*model.File, error) {
	index := new(model.Index)
	if err := j.blobs(ctx, spec).Decode(spec.Known, index); err != nil {
		return nil, err
	}
	known := model.Known{}
	known.Add(index.Tasks...)

	results := map[model.TaskID]*model.Result{}
	resultOf := func(task model.TaskID) *model.Result { return results[task] }
	needed := make([]bool, len(plan.Files))
	for number, stage := range spec.Stages[:lastReader(spec)+1] {
		winners, failed, err := j.stageOutcomes(ctx, int32(number), stage.Tasks)
		if err != nil {
			return nil, err
		}
		for task := range stage.Tasks {
			at := model.TaskID{Stage: int32(number), Task: task}
			winner := winners[task]
			results[at] = winner.GetResult()
			if winner == nil {
				results[at] = knownResult(known, spec.Identify(at, plan, resultOf))
			}
			finished := winner != nil && !winner.Lost
			switch {
			case finished || !spec.TaskReadsInput(at.Stage, at.Task):
			case results[at] != nil && failed[task]:
				return nil, errReuseFailed
			case results[at] == nil || winner.GetLost():
				for _, piece := range spec.SplitOf(at, plan).GetPieces() {
					needed[piece.File] = true
				}
			}
		}
	}
	var files []*model.File
	for i, file := range plan.Files {
		if needed[i] {
			files = append(files, file)
		}
	}
	return files, nil
}

// lastReader returns the number of the last stage that reads input files, or -1.
func lastReader(spec *model.Spec) int {
	for number, stage := range slices.Backward(spec.Stages) {
		if spec.ReadsInput(stage) {
			return number
		}
	}
	return -1
}

func knownResult(known model.Known, identity *model.TaskIdentity) *model.Result {
	if identity == nil {
		return nil
	}
	result := known[identity.Fingerprint].GetResult()
	if result.GetInputStamp() != identity.Stamp {
		return nil
	}
	return result
}

// stageOutcomes returns, by task, a stage's winners and whether an attempt has failed in a way that ended the job.
func (j *Handle) stageOutcomes(ctx context.Context, stage, tasks int32) (winners map[int32]*model.Outcome, failed map[int32]bool, _ error) {
	winners, failed = map[int32]*model.Outcome{}, map[int32]bool{}
	for outcome, err := range j.Outcomes(ctx, stage, 0, tasks) {
		switch {
		case err != nil:
			return nil, nil, err
		case outcome.Problem == nil:
			winners[outcome.Claim.Task] = outcome
		case outcome.Problem.Class == model.Problem_CLASS_PERMANENT:
			failed[outcome.Claim.Task] = true
		}
	}
	return winners, failed, nil
}
