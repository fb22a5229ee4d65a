package storage

import (
	"context"
	"path"

	"github.com/sheaf-mr/sheaf/internal/model"
)

// This file serves the new interfaces from the old code, until that has moved to its packages.

// OutputAt takes what Locate returns, and touches nothing.
func OutputAt(name string) (Output, error) {
	old, err := outputAt(name)
	return adaptedOutput{old}, err
}

// Attach returns the storage that a job's spec names.
func Attach(ctx context.Context, spec *model.Spec, job string) (Backend, error) {
	old, err := attachOld(ctx, spec, job)
	return Backend{old, adaptedShuffle{old}, adaptedJob{old}}, err
}

type adaptedOutput struct{ oldOutput }

func (o adaptedOutput) AddBlobs(ctx context.Context, job string, blobs []Blob) error {
	return o.Add(ctx, job, blobs)
}

func (o adaptedOutput) ForJob(ctx context.Context, job string) (JobOutput, error) {
	old, err := o.attach(ctx, job, nil)
	return adaptedJob{old}, err
}

type adaptedJob struct{ oldBackend }

func (j adaptedJob) Shuffle() ShuffleStore { return adaptedShuffle{j.oldBackend} }
func (j adaptedJob) Local() bool           { return false }
func (j adaptedJob) Discard(f StagedFile)  { j.oldBackend.Discard(f.Claim, true) }

func (j adaptedJob) OpenBlob(ctx context.Context, digest string) (Source, error) {
	return j.Open(ctx, &model.File{Blob: path.Base(digest)})
}

func (j adaptedJob) Stage(ctx context.Context, f StagedFile) (Sink, error) {
	return j.oldBackend.Stage(ctx, f.Claim, true)
}

func (j adaptedJob) Publish(ctx context.Context, attempt string, m Manifest) error {
	var winners []*model.Outcome
	for _, f := range m.Files {
		winners = append(winners, &model.Outcome{Claim: f.Claim, Result: &model.Result{Size: f.Size, Digest: f.Digest}})
	}
	for len(winners) < m.Tasks {
		winners = append(winners, &model.Outcome{})
	}
	return j.oldBackend.Publish(ctx, attempt, winners)
}

type adaptedShuffle struct{ old oldBackend }

func (s adaptedShuffle) Discard(c *model.Claim) { s.old.Discard(c, false) }

func (s adaptedShuffle) Create(ctx context.Context, c *model.Claim) (Sink, error) {
	return s.old.Stage(ctx, c, false)
}

func (s adaptedShuffle) Open(ctx context.Context, c *model.Claim) (Source, error) {
	return s.old.OpenStaged(ctx, c)
}
