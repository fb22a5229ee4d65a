package dircommit

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestEachAttemptHasAFileOfItsOwn(t *testing.T) {
	job := start(t, t.TempDir(), "job", "", 0)
	first, second := &model.Claim{Attempt: "1-1"}, &model.Claim{Attempt: "1-2"}
	for _, claim := range []*model.Claim{first, second} {
		file, err := job.Shuffle().Create(t.Context(), claim)
		testkit.Check(t, err)
		testkit.Check(t, file.Close())
	}
	_, err := job.Shuffle().Create(t.Context(), first)
	storagetest.WantError(t, err, "file exists")

	job.Shuffle().Discard(first)
	_, err = job.Shuffle().Open(t.Context(), first)
	testkit.Equal(t, errors.Is(err, fs.ErrNotExist), true)
	storagetest.WantClass(t, err, model.Problem_CLASS_INPUT_LOST)
	file, err := job.Shuffle().Open(t.Context(), second)
	testkit.Check(t, err)
	testkit.Check(t, file.Close())
}

func TestWorkerThatCannotSeeTheOutputIsUnfit(t *testing.T) {
	job := forJob(filepath.Join(t.TempDir(), "unmounted"), "job")
	claim := &model.Claim{Attempt: "1-1"}
	_, stageErr := job.Stage(t.Context(), storage.PartOf(claim, nil))
	_, openErr := job.Shuffle().Open(t.Context(), claim)
	_, blobErr := storage.ReadBlob(context.Background(), job, someBlob.Digest)
	for _, err := range []error{job.checkOwner(), stageErr, openErr, blobErr, job.Publish(t.Context(), "1-1", storage.Manifest{}), job.release()} {
		storagetest.WantClass(t, err, model.Problem_CLASS_UNFIT)
		testkit.Equal(t, errors.Is(err, fs.ErrNotExist), false)
	}
}

func TestBlobIsChecked(t *testing.T) {
	job := forJob(t.TempDir(), "job")
	testkit.Check(t, takeOn(disk{}, job.output, job.id, ""))
	text, err := readBlob(job, someBlob.Digest)
	testkit.Check(t, err)
	testkit.Equal(t, text, "the plan")
	storagetest.Create(t, job.inDir(storage.BlobsName), someBlob.Digest)
	for _, digest := range []string{someBlob.Digest, "absent", "../" + storage.OwnerName} {
		_, err = readBlob(job, digest)
		storagetest.WantClass(t, err, model.Problem_CLASS_PERMANENT)
	}
}

func TestAWorkerMayCleanUpTwice(t *testing.T) {
	output := t.TempDir()
	run := start(t, output, "job", "", 1).finish(t, "1-9")
	testkit.Check(t, forJob(output, "job").CleanUp(t.Context()))
	testkit.Equal(t, storagetest.Contents(t, output), run.result)
}

func TestAFinishedPartIsDurable(t *testing.T) {
	var log []string
	output := t.TempDir()
	sink, err := start(t, output, "job", "", 0).on(record(output, &log)).Stage(t.Context(), storage.PartOf(&model.Claim{Attempt: "1-1"}, nil))
	testkit.Check(t, err)
	_, writeErr := sink.Stream().Write([]byte("rye"))
	size, err := sink.Finish()
	testkit.Check(t, errors.Join(writeErr, err, sink.Close()))
	testkit.Equal(t, size, 3)
	testkit.Equal(t, log, []string{"sync _sheaf/job/staging-/0.0.1-1", "sync _sheaf/job/staging-"})
}
