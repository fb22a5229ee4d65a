package replay

import (
	"context"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// records is a copy of what an attempt asks its coordinator. A coordinator answers that only for a job that runs.
type records struct {
	client.Service
	spec *model.Spec
	// winners is by stage, and addresses by holder.
	winners   map[int32][]*model.Outcome
	addresses map[string]string
	// missing names a task that must finish first, if there is one.
	missing error
}

func readRecords(ctx context.Context, job *client.Handle, stage int32) (*records, error) {
	reply, err := job.Read(ctx, &model.ReadJobRequest{})
	if err != nil {
		return nil, err
	}
	r := &records{spec: reply.Spec, winners: map[int32][]*model.Outcome{}, addresses: map[string]string{}}
	if !r.spec.Has(model.TaskID{Stage: stage}) || r.spec.Format != model.SpecFormat {
		return nil, fmt.Errorf("job %s has changed, or is of another version of Sheaf", job.ID)
	}
	for _, read := range r.spec.Stages[stage].Reads {
		if err := r.addWinners(ctx, job, read); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *records) addWinners(ctx context.Context, job *client.Handle, stage int32) error {
	winners := make([]*model.Outcome, r.spec.Stages[stage].Tasks)
	for outcome, err := range job.Outcomes(ctx, stage, 0, int32(len(winners))) {
		if err != nil {
			return err
		}
		if outcome.Problem == nil {
			outcome.Stderr, winners[outcome.Claim.Task] = "", outcome
		}
	}
	for task, winner := range winners {
		if winner == nil {
			r.missing = fmt.Errorf("it needs the output of %s, which has not finished", r.spec.TaskName(stage, int32(task)))
			return nil
		}
		holder := winner.Location.GetShuffleDir()
		if _, known := r.addresses[holder]; holder != "" && !known {
			reply, err := job.Read(ctx, &model.ReadJobRequest{ShuffleDir: holder})
			if err != nil {
				return err
			}
			r.addresses[holder] = reply.ShuffleDirAddress
		}
	}
	r.winners[stage] = winners
	return nil
}

func (r *records) ReadJob(_ context.Context, request *model.ReadJobRequest) (*model.ReadJobResponse, error) {
	reply := &model.ReadJobResponse{Spec: r.spec, ShuffleDirAddress: r.addresses[request.ShuffleDir]}
	if request.Winners {
		reply.Winners = r.winners[request.Stage][request.FromTask:]
	}
	return reply, nil
}
