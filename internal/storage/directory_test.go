package storage

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func attach(t *testing.T, output string) oldBackend {
	backend, err := attachOld(t.Context(), &model.Spec{Output: output}, "job")
	testkit.Check(t, err)
	return backend
}

func TestAMissingInputFailsOnlyALocalJob(t *testing.T) {
	for class, owner := range map[model.Problem_Class]*model.Owner{
		model.Problem_CLASS_PERMANENT: {Job: "job", StateDir: "/state"},
		model.Problem_CLASS_UNFIT:     {Job: "job", Cluster: "cluster"},
	} {
		dir, output := t.TempDir(), t.TempDir()
		create(t, dir, "changed", "missing")
		files, err := List(t.Context(), []string{dir}, "")
		testkit.Check(t, errors.Join(err, Take(output, owner, "", nil)))
		changed, missing, backend := files[0], files[1], attach(t, output)
		testkit.Check(t, errors.Join(os.Truncate(changed.Path, 1), os.Remove(missing.Path)))

		for file, class := range map[*model.File]model.Problem_Class{changed: model.Problem_CLASS_PERMANENT, missing: class} {
			_, openErr := backend.Open(t.Context(), file)
			for _, err := range []error{openErr, backend.Unchanged(t.Context(), file)} {
				wantClass(t, err, class)
				wantError(t, err, file.Path)
			}
		}
	}
}

func TestAWorkerWithoutTheMountIsUnfit(t *testing.T) {
	bareMountPoint := t.TempDir()
	for _, output := range []string{bareMountPoint, filepath.Join(bareMountPoint, "out")} {
		ctx, backend, claim := t.Context(), attach(t, output), &model.Claim{Attempt: "1-1"}
		_, stageErr := backend.Stage(ctx, claim, true)
		_, openErr := backend.OpenStaged(ctx, claim)
		_, blobErr := backend.OpenBlob(ctx, someBlob.Digest)
		for _, err := range []error{stageErr, openErr, blobErr, backend.Publish(ctx, "1-1", nil), backend.CleanUp(ctx)} {
			wantClass(t, err, model.Problem_CLASS_UNFIT)
			wantError(t, err, output)
			wantError(t, err, "workers need the same files at the same path")
		}
	}
}

func TestAWorkerMayCleanUpTwice(t *testing.T) {
	output := t.TempDir()
	run := start(t, output, "job", "", 1).finish(t, "1-9")
	testkit.Check(t, attach(t, output).CleanUp(t.Context()))
	testkit.Equal(t, contents(t, output), run.result)
}

func TestAFinishedPartIsDurable(t *testing.T) {
	var log []string
	output := t.TempDir()
	sink, err := directory{start(t, output, "job", "", 0).on(record(output, &log))}.Stage(t.Context(), &model.Claim{Attempt: "1-1"}, true)
	testkit.Check(t, err)
	_, writeErr := sink.Stream().Write([]byte("rye"))
	size, err := sink.Finish()
	testkit.Check(t, errors.Join(writeErr, err, sink.Close()))
	testkit.Equal(t, size, 3)
	testkit.Equal(t, log, []string{"sync _sheaf/job/staging-/0.0.1-1", "sync _sheaf/job/staging-"})
}
