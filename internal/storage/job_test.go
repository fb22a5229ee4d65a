package storage

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func TestEachAttemptHasAFileOfItsOwn(t *testing.T) {
	job := start(t, t.TempDir(), "job", "", 0)
	first, second := &model.Claim{Attempt: "1-1"}, &model.Claim{Attempt: "1-2"}
	for _, claim := range []*model.Claim{first, second} {
		file, err := job.Stage(claim, false)
		testkit.Check(t, err)
		testkit.Check(t, file.Close())
	}
	_, err := job.Stage(first, false)
	wantError(t, err, "file exists")

	job.Discard(first, false)
	_, err = job.OpenStaged(first)
	testkit.Equal(t, errors.Is(err, fs.ErrNotExist), true)
	wantClass(t, err, model.Problem_CLASS_INPUT_LOST)
	file, err := job.OpenStaged(second)
	testkit.Check(t, err)
	testkit.Check(t, file.Close())
}

func TestWorkerThatCannotSeeTheOutputIsUnfit(t *testing.T) {
	job := ForJob(filepath.Join(t.TempDir(), "unmounted"), "job")
	claim := &model.Claim{Attempt: "1-1"}
	_, stageErr := job.Stage(claim, true)
	_, openErr := job.OpenStaged(claim)
	_, blobErr := job.OpenBlob(someBlob.Digest)
	for _, err := range []error{job.Owned(), stageErr, openErr, blobErr, job.Publish("1-1", nil), job.CleanUp()} {
		wantClass(t, err, model.Problem_CLASS_UNFIT)
		testkit.Equal(t, errors.Is(err, fs.ErrNotExist), false)
	}
}

func TestBlobIsChecked(t *testing.T) {
	job := ForJob(t.TempDir(), "job")
	testkit.Check(t, takeOn(disk{}, job.output, job.id, ""))
	text, err := readBlob(job, someBlob.Digest)
	testkit.Check(t, err)
	testkit.Equal(t, text, "the plan")
	create(t, job.inDir(blobsName), someBlob.Digest)
	for _, digest := range []string{someBlob.Digest, "absent", "../" + ownerName} {
		_, err = readBlob(job, digest)
		wantClass(t, err, model.Problem_CLASS_PERMANENT)
	}
}

func TestInputThatChangesIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		change func(path string) error
		class  model.Problem_Class
	}{
		"grown":     {func(p string) error { return os.Truncate(p, 100) }, model.Problem_CLASS_PERMANENT},
		"rewritten": {func(p string) error { return os.Chtimes(p, time.Time{}, time.Unix(1, 0)) }, model.Problem_CLASS_PERMANENT},
		"removed":   {os.Remove, model.Problem_CLASS_PERMANENT},
		"a pipe":    {func(p string) error { return errors.Join(os.Remove(p), syscall.Mkfifo(p, 0o666)) }, model.Problem_CLASS_PERMANENT},
		"unmounted": {func(p string) error { return os.RemoveAll(filepath.Dir(p)) }, model.Problem_CLASS_UNFIT},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			create(t, dir, "in/x.log")
			files, err := List(t.Context(), []string{dir}, "")
			testkit.Check(t, err)
			head, err := Head(t.Context(), files[0], 4)
			testkit.Check(t, errors.Join(err, Unchanged(files[0])))
			testkit.Equal(t, string(head), "in/x")

			testkit.Check(t, c.change(files[0].Path))
			_, openErr := Open(files[0])
			for _, err := range []error{openErr, Unchanged(files[0])} {
				wantClass(t, err, c.class)
				wantError(t, err, files[0].Path)
			}
		})
	}
}
