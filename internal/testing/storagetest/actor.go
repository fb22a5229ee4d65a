package storagetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

var errRefused = errors.New("the client refuses the output")

// A trialJob does to an output what a client and its workers would. Each of its parts holds its id and the part's number.
type trialJob struct {
	id    string
	parts int32
	// files holds the names of the other files of some attempts, each of which is of another stage.
	files [][]string
	// partsDir is "", or the directory of its parts, with a slash at its end.
	partsDir  string
	overwrite bool
	// replaces is the job that its client believes to have ended. That one's attempts may live on.
	replaces string
	// maps is how many shuffle files it keeps. A job that keeps any is incremental.
	maps  int32
	reuse reuse

	// index is the last that it has written.
	index *model.Index
	// manifest holds the winners' parts, and listers are the winners that have other files.
	manifest storage.Manifest
	listers  []*model.Outcome
	// ready says that all its files are staged, and releasing that it has begun to give the output up.
	ready, releasing bool
	// lastMover is its last commit attempt that has changed the result.
	lastMover string
}

func (j *trialJob) text(task int32) string {
	if from, reused := j.reuse.parts[task]; reused {
		return fmt.Sprintln("old", from)
	}
	return fmt.Sprintln(j.id, task)
}

func (j *trialJob) result() map[string]string {
	result := Named(j.id, slices.Concat(j.files...)...)
	maps.Copy(result, Named("old", j.reuse.files...))
	for task := range j.parts {
		result[j.partsDir+storage.PartName(task)] = j.text(task)
	}
	if len(j.files)+len(j.reuse.files) > 0 || j.partsDir != "" {
		return withManifest(result)
	}
	result[storage.SuccessName] = ""
	return result
}

// An actor is one client or worker, working for one job.
type actor struct {
	*trialJob
	world  *world
	output storage.Output
	// committer is nil until it is first needed.
	committer storage.JobOutput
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

var wholeJob = inTurn(takeOutput, stageWinners, commitAs("2-1"), cleanUp)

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

func (j *trialJob) entryOf(claim *model.Claim, text string) storage.ManifestEntry {
	return storage.ManifestEntry{
		StagedFile: storage.StagedFile{Claim: claim, Name: j.partsDir + storage.PartName(claim.Task)},
		Size:       int64(len(text)), Digest: xxh3.HashString(text),
	}
}

func (p *actor) stagePart(claim *model.Claim, text string) (storage.ManifestEntry, error) {
	part := p.entryOf(claim, text)
	if err := p.attach(); err != nil {
		return part, err
	}
	sink, err := p.committer.Stage(context.Background(), part.StagedFile)
	if err != nil {
		return part, err
	}
	return part, Fill(sink, text)
}

func (p *actor) stageFiles(claim *model.Claim, texts map[string]string) (*model.Outcome, error) {
	if err := p.attach(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "sheaf-attempt")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	return stageFilesFrom(dir, p.committer, claim, texts)
}

// winPart stages a part, or reuses one.
func (p *actor) winPart(task int32) (storage.ManifestEntry, error) {
	claim := &model.Claim{Task: task, Attempt: model.AttemptName(1, int64(task))}
	if from, reused := p.reuse.parts[task]; reused {
		return p.reusePart(claim, from)
	}
	return p.stagePart(claim, p.text(task))
}

func stageWinners(p *actor) error {
	for task := range p.maps {
		if err := p.keepShuffleFile(mapOf(p.id, task)); err != nil {
			return err
		}
	}
	if len(p.reuse.files) > 0 {
		p.manifest.Lists = []storage.StagedList{{Claim: &model.Claim{Attempt: "1-60"}, Files: listOf(Named("old", p.reuse.files...)), Stays: true}}
	}
	for i, names := range p.files {
		winner, err := p.stageFiles(&model.Claim{Stage: int32(i), Attempt: model.AttemptName(1, int64(50+i))}, Named(p.id, names...))
		if err != nil {
			return err
		}
		p.listers = append(p.listers, winner)
	}
	for task := range p.parts {
		part, err := p.winPart(task)
		if err != nil {
			return err
		}
		p.manifest.Parts = append(p.manifest.Parts, part)
	}
	p.manifest.Tasks = int(p.parts)
	p.ready = true
	return nil
}

// stageLoser writes what does not win, and leaves it there: a part or, if the job has other files, one with the name of
// a winner's and one with a name of its own.
func stageLoser(p *actor) (err error) {
	claim := &model.Claim{Attempt: "1-99"}
	if len(p.files) == 0 {
		_, err = p.stagePart(claim, "loser\n")
	} else {
		_, err = p.stageFiles(claim, Named("loser", p.files[0][0], "lost/file"))
	}
	return err
}

func commitAs(attempt string) act {
	return func(p *actor) error {
		p.attempt = attempt
		if err := p.attach(); err != nil {
			return err
		}
		manifest := p.manifest
		for _, winner := range p.listers { // One at a time, as every operation here must be.
			data, err := p.committer.ReadList(context.Background(), winner.Claim)
			if err != nil {
				return err
			}
			files, err := storage.DecodeFileList(data, winner.Result.Files)
			if err != nil {
				return err
			}
			manifest.Lists = append(manifest.Lists, storage.StagedList{Claim: winner.Claim, Files: files})
		}
		err := p.committer.Publish(context.Background(), attempt, manifest)
		if err != nil {
			return err
		}
		p.world.wantResult(p.trialJob)
		if p.maps == 0 {
			return nil
		}
		return p.writeIndex(manifest)
	}
}

func cleanUp(p *actor) error {
	p.releasing = true
	if err := p.attach(); err != nil {
		return err
	}
	return p.committer.CleanUp(context.Background())
}
