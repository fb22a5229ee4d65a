package outputs

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/storage/dircommit"
	"github.com/sheaf-mr/sheaf/internal/storage/inputfile"
	"github.com/sheaf-mr/sheaf/internal/testing/storagetest"
	"github.com/sheaf-mr/sheaf/internal/testing/testkit"
)

func attach(t *testing.T, output string) storage.Backend {
	backend, err := Attach(t.Context(), &model.Spec{Output: output}, "job")
	testkit.Check(t, err)
	return backend
}

func TestAMissingInputFailsOnlyALocalJob(t *testing.T) {
	for class, owner := range map[model.Problem_Class]*model.Owner{
		model.Problem_CLASS_PERMANENT: {Job: "job", StateDir: "/state"},
		model.Problem_CLASS_UNFIT:     {Job: "job", Cluster: "cluster"},
	} {
		dir, output := t.TempDir(), t.TempDir()
		storagetest.Create(t, dir, "changed", "missing")
		files, err := inputfile.List(t.Context(), []string{dir}, "")
		testkit.Check(t, errors.Join(err, dircommit.New(output).Take(t.Context(), owner, "", nil)))
		changed, missing, backend := files[0], files[1], attach(t, output)
		testkit.Check(t, errors.Join(os.Truncate(changed.Path, 1), os.Remove(missing.Path)))

		for file, class := range map[*model.File]model.Problem_Class{changed: model.Problem_CLASS_PERMANENT, missing: class} {
			_, openErr := backend.Open(t.Context(), file)
			for _, err := range []error{openErr, backend.Unchanged(t.Context(), file)} {
				storagetest.WantClass(t, err, class)
				storagetest.WantError(t, err, file.Path)
			}
		}
	}
}

func TestAWorkerWithoutTheMountIsUnfit(t *testing.T) {
	bareMountPoint := t.TempDir()
	for _, output := range []string{bareMountPoint, filepath.Join(bareMountPoint, "out")} {
		ctx, backend, claim := t.Context(), attach(t, output), &model.Claim{Attempt: "1-1"}
		_, stageErr := backend.Committer.Stage(ctx, storage.PartOf(claim, nil))
		_, openErr := backend.Shuffle.Open(ctx, claim)
		_, blobErr := backend.OpenBlob(ctx, storage.BlobOf(nil).Digest)
		for _, err := range []error{stageErr, openErr, blobErr, backend.Committer.Publish(ctx, "1-1", storage.Manifest{}), backend.Committer.CleanUp(ctx)} {
			storagetest.WantClass(t, err, model.Problem_CLASS_UNFIT)
			storagetest.WantError(t, err, output)
			storagetest.WantError(t, err, "workers need the same files at the same path")
		}
	}
}
