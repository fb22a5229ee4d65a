package replay

import (
	"context"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/client"
	"github.com/sheaf-mr/sheaf/internal/model"
)

// A snapshot stands in for the coordinator during a replay. It holds the answers to what an attempt asks,
// since a real coordinator gives those only while the job runs.
type snapshot struct {
	client.Service
	spec *model.Spec
	// winners holds each stage's winning attempts, and addresses says where each shuffle directory is served.
	winners   map[int32][]*model.Outcome
	addresses map[string]string
	// missing names a task that must finish first, if there is one.
	missing error
}

func takeSnapshot(ctx context.Context, job *client.Handle, stage int32) (*snapshot, error) {
	reply, err := job.Read(ctx, &model.ReadJobRequest{})
	if err != nil {
		return nil, err
	}
	s := &snapshot{spec: reply.Spec, winners: map[int32][]*model.Outcome{}, addresses: map[string]string{}}
	if !s.spec.Has(model.TaskID{Stage: stage}) || s.spec.Format != model.SpecFormat {
		return nil, fmt.Errorf("job %s has changed, or is of another version of Sheaf", job.ID)
	}
	for _, read := range s.spec.Stages[stage].Reads {
		if err := s.addWinners(ctx, job, read); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *snapshot) addWinners(ctx context.Context, job *client.Handle, stage int32) error {
	winners := make([]*model.Outcome, s.spec.Stages[stage].Tasks)
	for outcome, err := range job.Outcomes(ctx, stage, 0, int32(len(winners))) {
		if err != nil {
			return err
		}
		if outcome.Problem == nil {
			outcome.Stderr = ""
			winners[outcome.Claim.Task] = outcome
		}
	}
	for task, winner := range winners {
		if winner == nil {
			s.missing = fmt.Errorf("it needs the output of %s, which has not finished", s.spec.TaskName(stage, int32(task)))
			return nil
		}
		dir := winner.Location.GetShuffleDir()
		if _, known := s.addresses[dir]; dir != "" && !known {
			reply, err := job.Read(ctx, &model.ReadJobRequest{ShuffleDir: dir})
			if err != nil {
				return err
			}
			s.addresses[dir] = reply.ShuffleDirAddress
		}
	}
	s.winners[stage] = winners
	return nil
}

func (s *snapshot) ReadJob(_ context.Context, request *model.ReadJobRequest) (*model.ReadJobResponse, error) {
	reply := &model.ReadJobResponse{Spec: s.spec, ShuffleDirAddress: s.addresses[request.ShuffleDir]}
	if request.Winners {
		reply.Winners = s.winners[request.Stage][request.FromTask:]
	}
	return reply, nil
}
