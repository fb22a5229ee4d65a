package worker

import (
	"context"
	"time"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
)

// stageFiles stages what the child has left in its output directory, and adds that to its result.
func (a *attempt) stageFiles(ctx context.Context, dir *workDir, result *model.Result) error {
	result.Files = nil
	// A sample task's files are dropped, since the maps will write the same.
	if dir.untouched() || a.stage.Kind == model.Stage_KIND_SAMPLE {
		return nil
	}
	began := time.Now()
	files, err := storage.ListLocalFiles(ctx, dir.path)
	if err != nil || files.Len() == 0 {
		return err
	}
	if a.spec.Policy.GetPrintsResult() {
		return storage.Permanent("the task wrote files for the output, such as %q, and only parts can go to stdout: add -o", files.Last())
	}
	a.stagedFiles = true
	if err := a.storage.Committer.StageFiles(ctx, a.claim, dir.path, files); err != nil {
		return err
	}
	result.Files = files.Summary()
	if result.Stats != nil {
		result.Stats.StorageTime += int64(time.Since(began))
	}
	return nil
}
