package reuse

import (
	"bytes"
	"context"
	"maps"
	"runtime"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sheaf-mr/sheaf/internal/model"
	"github.com/sheaf-mr/sheaf/internal/storage"
	"github.com/sheaf-mr/sheaf/internal/system/parallel"
)

// knownResults holds the results of earlier runs, by fingerprint.
type knownResults struct {
	tasks model.Known
	// damaged holds those whose published files are no longer as they left them.
	damaged model.Known
	// restamped says that some file had a new stamp, and had to be read to be trusted.
	restamped bool
}

// gather collects the results of the index, of the job's own blob and of its winners. The later replace the earlier.
func gather(ctx context.Context, from Earlier) (*knownResults, error) {
	k := &knownResults{tasks: model.Known{}, damaged: model.Known{}}
	k.tasks.Add(from.Index.GetTasks()...)
	if job := from.Job; job != nil {
		blob := new(model.Index)
		if job.Read.Decode(job.Spec.Known, blob) == nil && blob.Format == model.IndexFormat { // Without it, tasks run again.
			k.tasks.Add(blob.Tasks...)
		}
		for stage, winners := range job.Winners {
			if job.Spec.OnWorkers(job.Spec.Stages[stage]) {
				continue // Workers serve only the files of winners.
			}
			for _, winner := range winners {
				if winner != nil && !winner.Lost && winner.Result.GetFingerprint() != nil && winner.Result.Origin == nil {
					k.tasks.Add(&model.KnownTask{Result: winner.ForReuse()})
				}
			}
		}
	}
	if from.Published == nil {
		return k, nil
	}
	return k, k.checkPublished(ctx, from.Published)
}

// checkPublished sets aside the tasks whose files in the output have been changed or removed.
func (k *knownResults) checkPublished(ctx context.Context, in storage.Published) error {
	tasks := slices.Collect(maps.Values(k.tasks))
	damaged, restamped := make([]bool, len(tasks)), make([]bool, len(tasks))
	err := parallel.For(len(tasks), runtime.GOMAXPROCS(0), func(i int) error {
		task := tasks[i]
		if task.Result.GetOrigin().GetPublished() {
			part, files := task.PartStamp, task.FilesStamp
			damaged[i] = !storage.Restamp(ctx, in, task)
			restamped[i] = task.PartStamp != part || task.FilesStamp != files
		}
		return ctx.Err()
	})
	for i, task := range tasks {
		if damaged[i] {
			k.damaged.Add(task)
			delete(k.tasks, model.Fingerprint(task.Result.Fingerprint))
		}
	}
	k.restamped = slices.Contains(restamped, true)
	return err
}

// countDamaged counts the files of a task that the output no longer has.
func countDamaged(ctx context.Context, in storage.Published, task *model.KnownTask) (n int) {
	list, _ := storage.FilesIn(task)
	files := slices.Collect(list.All())
	if task.Part != "" {
		files = append(files, storage.PartIn(task))
	}
	if len(files) == 1 {
		return 1
	}
	for _, file := range files {
		if _, intact := storage.Intact(ctx, in, slices.Values([]storage.ListedFile{file}), 0); !intact {
			n++
		}
	}
	return n
}

func (k *knownResults) isEmpty() bool { return len(k.tasks)+len(k.damaged) == 0 }

// backs reports whether the files for which a winner relies on the output are still there.
func (k *knownResults) backs(winner *model.Outcome) bool {
	origin := winner.Result.GetOrigin()
	return !origin.GetPublished() || proto.Equal(k.tasks.Of(winner.Result).GetResult().GetOrigin().GetClaim(), origin.Claim)
}

// restamp records that a task has been found to have read what its input files hold now.
func (k *knownResults) restamp(task *model.KnownTask, stamp uint64) {
	k.restamped = k.restamped || task.Result.InputStamp != stamp
	task.Result.InputStamp = stamp
}

// sorted lists the tasks in one order, so that the same results make the same blob.
func (k *knownResults) sorted() []*model.KnownTask {
	return slices.SortedFunc(maps.Values(k.tasks), func(a, b *model.KnownTask) int {
		return bytes.Compare(a.Result.Fingerprint, b.Result.Fingerprint)
	})
}
