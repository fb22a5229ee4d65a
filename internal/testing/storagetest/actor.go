package storagetest

import (
	"context"
	"errors"
	"fmt"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

var errRefused = errors.New("the client refuses the output")

// A trialJob does to an output what a client and its workers would. Each of its parts holds its id and the part's number.
type trialJob struct {
	id        string
	parts     int32
	overwrite bool
	// replaces is the job that its client believes to have ended. That one's attempts may live on.
	replaces string

	winners []*model.Outcome
	// ready says that all its parts are staged, and releasing that it has begun to give the output up.
	ready, releasing bool
	// lastMover is its last commit attempt that has changed the result.
	lastMover string
}

func (j *trialJob) text(task int32) string { return fmt.Sprintln(j.id, task) }

func (j *trialJob) result() map[string]string {
	result := map[string]string{storage.SuccessName: ""}
	for task := range j.parts {
		result[storage.PartName(task)] = j.text(task)
	}
	return result
}

// An actor is one client or worker, working for one job.
type actor struct {
	*trialJob
	world  *world
	output storage.Output
	// committer is nil until it is first needed.
	committer storage.Committer
	// attempt is set while it commits.
	attempt string
}

// attach finds the job's storage once, as a worker does.
func (p *actor) attach() (err error) {
	if p.committer == nil {
		p.committer, err = p.output.ForJob(context.Background(), p.id)
	}
	return err
}

// An act is a share of a job's work.
type act func(*actor) error

func inTurn(acts ...act) act {
	return func(p *actor) error {
		for _, act := range acts {
			if err := act(p); err != nil {
				return err
			}
		}
		return nil
	}
}

var wholeJob = inTurn(takeOutput, stageParts, commitAs("2-1"), cleanUp)

// takeOutput looks, takes and looks again, as a client does.
func takeOutput(p *actor) error {
	ctx := context.Background()
	state, err := p.output.Inspect(ctx)
	if err != nil {
		return err
	}
	owner := state.Owner.GetJob()
	if state.Finished && !p.overwrite || owner != "" && owner != p.replaces {
		return errRefused
	}
	err = p.output.Take(ctx, &model.Owner{Job: p.id, StateDir: "/state"}, owner, []storage.Blob{storage.BlobOf([]byte(p.id))})
	if err != nil {
		return err
	}
	state, err = p.output.Inspect(ctx)
	if err == nil && state.Finished && !p.overwrite {
		return errors.Join(errRefused, cleanUp(p))
	}
	return err
}

func (p *actor) stage(claim *model.Claim, text string) (*model.Outcome, error) {
	if err := p.attach(); err != nil {
		return nil, err
	}
	return StagePart(p.committer, claim, nil, text)
}

func stageParts(p *actor) error {
	for task := range p.parts {
		winner, err := p.stage(&model.Claim{Task: task, Attempt: model.AttemptName(1, int64(task))}, p.text(task))
		if err != nil {
			return err
		}
		p.winners = append(p.winners, winner)
	}
	p.ready = true
	return nil
}

// stageLoser writes a part that does not win, and leaves it there.
func stageLoser(p *actor) error {
	_, err := p.stage(&model.Claim{Attempt: "1-99"}, "loser\n")
	return err
}

func commitAs(attempt string) act {
	return func(p *actor) error {
		p.attempt = attempt
		if err := p.attach(); err != nil {
			return err
		}
		err := p.committer.Publish(context.Background(), attempt, storage.ManifestOf(p.winners, nil))
		if err == nil {
			p.world.wantResult(p.trialJob)
		}
		return err
	}
}

func cleanUp(p *actor) error {
	p.releasing = true
	if err := p.attach(); err != nil {
		return err
	}
	return p.committer.CleanUp(context.Background())
}
